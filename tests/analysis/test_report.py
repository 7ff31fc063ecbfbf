import shutil

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import webexp
from analysis import Population, plan, write_report
from analysis.figures import FIGURES
from analysis.figures.style import colours, styled
from analysis.report.findings import findings
from pathtracker import write_trials

ODD_NAME = "<b>$x_1^$</b>=é"


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def words(figure):
    return " ".join(text.get_text() for text in texts(figure)).replace("\n", " ")


def with_crossings(table):
    return table.assign(crossings=pd.factorize(table.stimulus)[0] % 3)


def test_the_command_writes_a_report_that_opens_offline(study, cli, tmp_path, program):
    table = with_crossings(study(kind="simulated", conditions=["a", "b"])).replace({"model-1": ODD_NAME})
    write_trials(table, tmp_path / "trials.csv")
    out = tmp_path / "out"
    done = cli("analyze", tmp_path / "trials.csv", "--out", out, "--exclude", "p3")
    assert done.code == 0 and "report.html" in done.out and "(excluded by name): p3" in done.out
    for name in FIGURES:
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (out / f"{name}.pdf").read_bytes()
    accuracy, agreement = (pd.read_csv(out / f"{name}.csv") for name in ("accuracy", "agreement"))
    assert list(accuracy)[:7] == ["observer", "kind", "condition", "n", "accuracy", "low", "high"]
    assert list(agreement)[:7] == ["observer", "condition", "metric", "value", "low", "high", "n_stimuli"]
    assert set(accuracy.condition) == set(agreement.condition) == {"a", "b", "all"}
    assert "--overwrite" in cli("analyze", tmp_path / "trials.csv", "--out", out).err

    browser = program("chromium")
    from playwright.sync_api import sync_playwright

    alone = shutil.copy(out / "report.html", tmp_path / "alone.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=browser, args=["--disable-background-networking"]
        ).new_page(offline=True, viewport={"width": 400, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        headings = page.locator("h2").all_inner_texts()
        assert (headings[0], headings[-1]) == ("Findings", "Methods")
        assert ODD_NAME in page.inner_text("#findings") and page.locator("b").count() == 0
        assert all("simulated" in title for title in page.locator("caption, summary").all_text_contents())
        assert "(excluded by name): p3" in page.inner_text("body")


def test_a_study_folder_is_a_source(cli, tmp_path, row):
    study = tmp_path / "study"
    webexp.init_study(study, "pilot", seed=0)
    webexp.simulate(study, people=3)
    assert cli("analyze", study, "--out", tmp_path / "out", "--resamples", 200).code == 0
    test = webexp.trial_table(study).query("phase == 'test'")
    found = row(pd.read_csv(tmp_path / "out/accuracy.csv"), "simulated")
    assert (found.n, found.accuracy) == pytest.approx((len(test), (test.label == test.response).mean()))


def test_models_alone_give_accuracy_and_replace_only_an_earlier_reports_files(study, quick, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "correlation.png").write_text("stale")
    report = write_report(quick(study().query("observer == 'model-1'")), tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.glob("*.p*")} == {"accuracy.png", "accuracy.pdf"}
    assert (tmp_path / "notes.txt").exists() and pd.read_csv(tmp_path / "agreement.csv").empty
    assert "no participants" in report.read_text(encoding="utf-8")


def test_every_figure_says_when_participants_are_simulated_or_settings_are_mixed(study, quick):
    table = with_crossings(study(kind="simulated", conditions=["original", "balanced"]))
    results = quick(
        table.assign(design=table.condition, recipe=table.model.map({"model-1": "fast", "model-2": "paper"}))
    )
    for draw in FIGURES.values():
        text = words(draw(results))
        assert "not human data" in text and "Mixes designs" in text and "Mixes recipes" in text
        assert "The paper recipe trained model-2" in text


@pytest.mark.parametrize("design", ["original", "balanced"])
def test_the_published_band_and_the_floor(study, quick, row, design):
    table = study().assign(design=design, distractors=15, frames=32).replace({"model-2": "shortcut-markers"})
    results = quick(table)
    figure = FIGURES["accuracy"](results)
    spans = [(span.get_x(), span.get_x() + span.get_width()) for span in figure.axes[0].patches]
    humans, floor = row(results.accuracy, "humans"), row(results.accuracy, "shortcut-markers").accuracy
    expected = [(0, floor), (humans.low, humans.high)] + [(0.7879, 0.9773)] * (design == "original")
    assert spans == [pytest.approx(span) for span in expected]
    assert ("Linsley" in words(figure)) == ("the paper's 14" in words(figure)) == (design == "original")


def test_one_person_beside_simulated_ones_sees_their_own_answers(study, quick):
    table = study(kind="simulated", videos=40)
    me = table.query("observer == 'p1'").assign(observer="me", kind="human")
    figure = FIGURES["correlation"](quick([table, me]))
    _, positives, negatives = figure.axes[0].lines
    for line, label in ((positives, 1), (negatives, 0)):
        assert sorted(line.get_xdata().round()) == sorted(me.response[me.label == label])
    assert "Answer of me" in words(figure)


@pytest.mark.parametrize(("people", "models"), [(1, 1), (25, 30)])
def test_no_text_overlaps_or_leaves_the_page(study, quick, people, models):
    table = with_crossings(study(people=people, models=[Population()] * models))
    results = quick(table.assign(observer=table.observer.str.replace("model", "timesformer-joint-imagenet")))
    assert len({colours(results.groups)[group.name] for group in results.groups}) == models + 1
    for name, draw in FIGURES.items():
        figure = draw(results)
        with styled():
            renderer = FigureCanvasAgg(figure).get_renderer()
            own = [
                *figure.texts,
                *figure.legends,
                *(t for a in figure.axes for t in (*a.texts, a.title) if t.get_text()),
            ]
            boxes = [text.get_window_extent(renderer).padded(-1.5) for text in own]
        for text, box in zip(own, boxes, strict=True):
            assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), (name, text)
            assert box.count_overlaps(boxes) == 1, (name, text)


@pytest.mark.parametrize(
    "observers",
    [
        {"a": "1"},
        {"a": "1111", "b": "1111", "m": "1111"},
        {"a": "0000", "m": "0000"},
        {"a": "10..", "m": "..10", "m2": "1..."},
    ],
)
def test_tiny_and_degenerate_tables_give_sentences_and_figures(answers, quick, observers):
    results = quick(answers(**observers).assign(crossings=0))
    text = " ".join([*findings(results), *(words(f) for draw in FIGURES.values() if (f := draw(results)))])
    assert "undefined" in text and " nan" not in text


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.csv", "does not exist"), (".", "not a study"), ("test.h5", "evaluate"), ("a.xlsx", "CSV UTF-8")],
)
def test_something_that_is_no_table_gets_one_message(cli, tmp_path, name, message):
    done = cli("analyze", tmp_path / name, "--out", tmp_path / "out")
    assert done.code == 1 and message in done.err and not (tmp_path / "out").exists()


def test_four_times_the_videos_halve_the_planned_interval():
    small, large = (plan(12, videos, studies=8).set_index("statistic") for videos in (100, 400))
    name = "a model's r within labels"
    assert small.half_width[name] / large.half_width[name] == pytest.approx(2, rel=0.2)


def test_the_plan_command(cli, tmp_path):
    done = cli(
        "plan",
        "--people",
        6,
        "--videos",
        120,
        "--viewers",
        1,
        "--viewers",
        3,
        "--studies",
        3,
        "--out",
        tmp_path / "p.csv",
    )
    assert done.code == 0 and "20 trials each" in done.out and done.out.count("needs two viewers") == 2
    assert set(pd.read_csv(tmp_path / "p.csv").viewers) == {1, 3}
    assert "1 to 6 viewers" in cli("plan", "--people", 6, "--videos", 50, "--viewers", 7).err
    assert "at most" in cli("plan", "--people", 1000, "--videos", 1000).err
