from itertools import pairwise

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from PIL import Image

from analysis import Population
from analysis.figures import FIGURES
from analysis.figures.labels import short_labels
from analysis.figures.style import SMALL, colours, styled
from analysis.report.findings import findings


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def words(figure):
    return " ".join(text.get_text() for text in texts(figure)).replace("\n", " ")


def test_every_figure_says_when_participants_are_simulated_or_settings_are_mixed(study, quick):
    table = study(kind="simulated", conditions=["original", "balanced"], crossings=True)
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
    expected = [(0, floor), (humans.low, humans.high)]
    if design == "original":
        expected.append((0.7879, 0.9773))
    upright = [tuple(line.get_xdata()) for line in figure.axes[0].lines]
    assert ((0.9015, 0.9015) in upright) == (design == "original")
    assert spans == [pytest.approx(span) for span in expected]
    floor_span, band = figure.axes[0].patches[:2]
    assert floor_span.zorder > band.zorder and floor_span.get_facecolor()[3] < 0.5  # Neither hides the other.
    assert ("Linsley" in words(figure)) == ("the paper's 14" in words(figure)) == (design == "original")


def test_one_person_beside_simulated_ones_sees_their_own_answers(study, quick):
    table = study(kind="simulated", videos=40)
    me = table.query("observer == 'p1'").assign(observer="me", kind="human")
    figure = FIGURES["correlation"](quick([table, me]))
    _, positives, negatives = figure.axes[0].lines
    for line, label in ((positives, 1), (negatives, 0)):
        assert sorted(line.get_xdata().round()) == sorted(me.response[me.label == label])
    assert "Answer of me" in words(figure)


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


@pytest.fixture(scope="module", params=["one person", "twenty runs"])
def drawn(request, study, quick, twenty_runs):
    """Results, and every figure of them in both layouts."""
    table = twenty_runs
    if request.param == "one person":
        table = study(people=1, models=[Population()], crossings=True)
    results = quick(table)
    forms = [(name, narrow) for name in FIGURES for narrow in (False, True)]
    return results, {(name, narrow): FIGURES[name](results, narrow) for name, narrow in forms}


def test_no_text_is_small_overlaps_or_leaves_the_page(drawn):
    results, figures = drawn
    assert len({colours(results.groups)[group.name] for group in results.groups}) == len(results.groups)
    for name, figure in figures.items():
        with styled():
            renderer = FigureCanvasAgg(figure).get_renderer()
            in_panels = [t for panel in figure.axes for t in (*panel.texts, panel.title)]
            own = [*figure.legends, *(text for text in (*figure.texts, *in_panels) if text.get_text())]
            boxes = [text.get_window_extent(renderer).padded(-1.5) for text in own]
            assert min(text.get_size() for text in texts(figure)) >= SMALL
        for text, box in zip(own, boxes, strict=True):
            assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), (name, text)
            assert box.count_overlaps(boxes) == 1, (name, text)


def test_every_figure_tells_the_runs_apart(drawn):
    results, figures = drawn
    labels = short_labels(group.name for group in results.models)
    assert len(set(labels.values())) == len(results.models)
    for (name, _), figure in figures.items():
        text = words(figure).replace(" ", "")
        assert name == "confidence" or all(label in text for label in labels.values())  # No model rates.


def test_every_line_is_in_the_legend(drawn):
    def look(line):
        # A line through an observer's marks is in that observer's colour, which its panel names.
        colour = to_hex(line.get_color()) if line.get_marker() == "None" else None
        return line.get_linestyle(), line.get_linewidth(), line.get_marker(), colour

    for name, figure in drawn[1].items():
        entries = {look(entry) for entry in figure.legends[0].get_lines()}
        lines = [line for panel in figure.axes for line in panel.lines if line.get_linestyle() != "None"]
        assert lines and {look(line) for line in lines} <= entries, name


def test_r_has_its_interval(drawn, row):
    results, figures = drawn
    for metric in ("pearson", "pearson_within_label"):
        r = row(results.agreement, results.models[0].name, metric=metric)
        title = " ".join(figures["correlation", False].axes[0].get_title().split())
        assert f"{r.value:z.2f} ({r.low:z.2f} to {r.high:z.2f})" in title


def test_in_grey_the_matrix_darkens_with_kappa_and_undefined_cells_are_a_pattern(drawn):
    panel = drawn[1]["consistency", False].axes[0]
    (mesh,) = panel.collections
    scale = mesh.to_rgba(np.linspace(*mesh.get_clim(), 9)[None], bytes=True)
    greys = np.asarray(Image.fromarray(scale).convert("L"), dtype=int)[0]
    assert all(lighter - darker >= 8 for lighter, darker in pairwise(greys))
    assert mesh.cmap.get_bad()[3] == 0 and panel.patches[0].get_hatch()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            [
                "sort",
                "r2plus1d-kinetics-fast-lr0.001-balanced-seed0",
                "r2plus1d-kinetics-fast-lr1e-05-balanced-seed0",
            ],
            ["sort", "r2plus1d…lr0.001…", "r2plus1d…lr1e-05…"],
        ),
        (
            [
                "timesformer-imagenet (3 seeds)",
                "int-paper-readout-balanced-seed0",
                "int-paper-readout-balanced-seed1",
            ],
            ["timesformer-imagenet (3 seeds)", "int…seed0", "int…seed1"],
        ),
        (["network-of-mine-width-1-depth-2", "network-of-mine-width-2-depth-1"], None),
    ],
)
def test_long_names_lose_what_they_share(names, expected):
    assert list(short_labels(names).values()) == (expected or names)


def test_labels_are_unique_whatever_the_names():
    names = ["a b", "a  b", *(f"{'x' * 80}{i}{'y' * 80}" for i in range(3))]
    assert len(set(short_labels(names).values())) == len(names)


def test_each_panel_counts_its_own_people(study, quick):
    table = study(people=6, conditions=["short", "long"])
    first_half = table.observer.isin(["p1", "p2", "p3"])
    figure = FIGURES["accuracy"](
        quick(table[(table.kind == "model") | (first_half == (table.condition == "short"))])
    )
    assert words(figure).count("3 people") == 2 and "6 people" not in words(figure)


def test_beside_other_models_only_the_best_shortcut_gets_a_panel(study, quick):
    table = study(models=[Population(0.8), Population(0.5), Population(0.75)], videos=200, crossings=True)
    results = quick(table.replace({"model-2": "shortcut-markers", "model-3": "shortcut-pace"}))
    for name in ("correlation", "crossings", "thresholds"):
        text = words(FIGURES[name](results))
        assert "shortcut-pace" in text and "shortcut-markers" not in text and "only the most accurate" in text
    assert "shortcut-markers" in words(FIGURES["agreement"](results))


def test_many_people_who_share_few_videos_are_one_row_of_the_matrix(study, quick):
    results = quick(study(people=40, videos=200, viewers=4))
    kappa = results.agreement.query("condition == 'all' and metric == 'error_consistency'")["value"]
    (mesh,) = FIGURES["consistency"](results).axes[0].collections
    assert mesh.get_array().shape == (3, 3) and mesh.get_array()[0].tolist() == pytest.approx(kappa.tolist())
