"""Languages, keys, confidence, questions, feedback and staircases, as a participant meets them."""

import base64
import io
import re
import tomllib

import numpy as np
import pytest
from PIL import Image

import pathtracker
import webexp

QUICK = {"playback.blank_ms": 0, "playback.first_frame_ms": 0, "practice.trials": 0}
ALL_TEXT = """() => {
    const root = document.documentElement.cloneNode(true);
    root.append(...[...root.querySelectorAll("template")].map((template) => template.content));
    root.querySelectorAll("script").forEach((script) => script.remove());
    const labels = [...root.querySelectorAll("[aria-label]")].map((element) => element.ariaLabel);
    return [root.textContent, ...labels].join(" ");
}"""


def test_every_word_on_the_page_comes_from_the_studys_files(make_study, add_questions, edit, serve, visit):
    options = {"keys": ["up", "down"], "confidence": 3}
    folder = add_questions(make_study(QUICK | {"title": "題", "language": "ja"}, **options))
    settings = folder / "study.toml"
    asked = re.sub(r"(?m)^text = .*", 'text = "問"', settings.read_text("utf-8"))
    settings.write_text(re.sub(r"(?m)^choices = .*", 'choices = ["左", "右"]', asked), "utf-8")
    for name in ("consent", "instructions", "debrief"):
        (folder / f"texts/{name}.md").write_text("文", "utf-8")
    words = folder / "texts/words.toml"
    words.write_text("".join(f'{name} = "語"\n' for name in tomllib.loads(words.read_text("utf-8"))), "utf-8")
    tab = visit(serve(folder).url)
    tab.sees("consent")
    assert re.findall("[A-Za-z]+", tab.page.evaluate(ALL_TEXT)) == []
    assert tab.page.locator("html").get_attribute("lang") == "ja"


@pytest.mark.parametrize(("language", "thanks"), [("de", "Vielen Dank"), ("fr", "Merci"), ("es", "Gracias")])
def test_a_shipped_language_fits_the_smallest_window(server, visit, language, thanks):
    running = server({"practice.trials": 2}, language=language, confidence=9, trials=2)
    tab = visit(running.url, viewport={"width": 440, "height": 440}).start()
    bottom = (
        "Math.max(...[...document.querySelectorAll('.below *')].map(e => e.getBoundingClientRect().bottom))"
    )
    for position in range(4):
        tab.await_question(position)
        tab.page.evaluate(f"display.haste = {1 if position == 0 else 10}")
        assert tab.page.evaluate(bottom) <= 440
        tab.answer(position)
        tab.reaches("confidence")
        assert tab.page.evaluate(bottom) <= 440 and tab.page.evaluate("document.body.scrollWidth") <= 440
        tab.page.keyboard.press("Digit9")
        if position == 0:
            tab.page.wait_for_selector(".feedback:visible")
            assert tab.page.evaluate(bottom) <= 440
        if position == 1:
            tab.go_on("test")
    assert thanks in tab.finish([]).inner_text()


def test_pictures_in_the_texts_are_shown(make_study, serve, visit):
    folder = make_study()
    (folder / "texts/our pictures").mkdir()
    Image.new("RGB", (37, 20)).save(folder / "texts/our pictures/Lögo.PNG")
    (folder / "texts/consent.md").write_text("![Our logo](<our pictures/Lögo.PNG>)", "utf-8")
    running = serve(folder)
    for url in (running.url, running.announced.splitlines()[2].split()[-1]):
        assert visit(url).sees("consent").get_by_alt_text("Our logo").evaluate("e => e.naturalWidth") == 37


def test_counterbalanced_keys_are_those_that_the_screens_name(make_study, serve, visit):
    folder = make_study(QUICK, keys=["F", "J"], counterbalance=True)
    (folder / "texts/debrief.md").write_text("Your key for yes was {yes_key}.")
    running = serve(folder)
    for no, yes in ("FJ", "JF"):
        tab = visit(running.url)
        tab.keys = (f"Key{no}", f"Key{yes}")
        tab.agree().check_device()
        assert f"Press {yes} for yes and {no} for no." in tab.sees("instructions").inner_text()
        tab.go_on("instructions")
        tab.await_question(0)
        assert tab.page.locator("#trial [data-response='1']").inner_text().split() == ["Yes", yes]
        left, right = (tab.page.locator(f"#trial kbd:text('{key}')").bounding_box()["x"] for key in "FJ")
        assert left < right
        tab.page.keyboard.press("ArrowLeft")
        tab.answer(0, 1)
        tab.answer(1, 0)
        tab.answer(2)
        tab.answer(3)
        assert f"Your key for yes was {yes}." in tab.sees("debrief").inner_text()
    table = webexp.trial_table(running.folder)
    assert table["response"].tolist() == [1, 0, 1, 1] * 2
    assert "".join(table["key"].str[-1]) == "JFJJ" + "FJFF"


def test_confidence_and_replies_survive_reloads(make_study, add_questions, serve, visit):
    running = serve(add_questions(make_study(QUICK, confidence=4)))
    tab = visit(running.url).agree()
    tab.check_device()
    age = tab.sees("question-age")
    for typed, complaint in [
        ("", "give an answer"),
        ("x", "type a number"),
        ("1,000", "thousands"),
        ("7", "least 18"),
    ]:
        age.locator("input").fill(typed)
        tab.pick("submit")
        assert complaint in age.get_by_role("alert").inner_text()
    age.locator("input").fill(" 30,5 ")
    tab.page.route("**/api/reply", lambda route: route.abort())
    with tab.page.expect_request("**/api/reply"):
        tab.pick("submit")
    tab.page.reload()
    tab.page.unroute("**/api/reply")
    tab.go_on("instructions")

    tab.answer(0, 0)
    tab.reaches("confidence")
    tab.page.reload()
    tab.reaches("confidence")
    for key in ("Digit5", "Digit2"):  # The first is off the scale.
        tab.page.keyboard.press(key)
    tab.go_on("welcome_back")
    for position, rate in enumerate(
        [lambda: tab.pick(4), *[lambda: tab.page.keyboard.press("Digit1")] * 2], 1
    ):
        tab.answer(position)
        tab.reaches("confidence")
        rate()
    tab.sees("question-hand").get_by_label("=Both").check()
    tab.pick("submit")
    tab.sees("question-remarks")
    tab.page.keyboard.type("No, thanks <b>")
    tab.pick("submit")
    tab.finish([])

    table, person = webexp.trial_table(running.folder), webexp.participant_table(running.folder).iloc[0]
    assert table["response"].tolist() == [0, 1, 1, 1] and table["confidence"].tolist() == [2, 4, 1, 1]
    assert table["confidence_rt_ms"].isna().tolist() == [True, False, False, False]
    assert not table["flag_seen_twice"].any() and (person["q_age"], person["q_hand"]) == (30.5, "=Both")
    assert "No, thanks <b>" in webexp.export_study(running.folder)[-1].read_text()


def test_people_are_told_the_duration_the_criterion_and_their_scores(server, visit):
    running = server({"practice.trials": 2, "practice.min_correct": 2, "practice.rounds": 2}, trials=2)
    tab = visit(running.url)
    minutes = webexp.check_study(running.folder).groups.rows[0][-1]
    assert f"takes about {minutes}" in tab.sees("consent").inner_text()
    tab.agree().check_device()
    assert "With fewer than 2 right" in tab.sees("instructions").inner_text()
    tab.go_on("instructions")
    for position in (0, 1):
        tab.answer(position)  # Always "yes", which is right for one of each two.
    assert "got 1 of 2 right. The aim is 2." in tab.sees("practice_again").inner_text()
    tab.click("Read the instructions again")
    assert "Find the dot" in tab.sees("instructions").inner_text()
    tab.click("Back")
    tab.go_on("practice_again")
    for position in (2, 3):
        tab.answer(position)
    assert "got 1 of 2 right" in tab.sees("test").inner_text()
    tab.go_on("test")
    for position in (4, 5):
        tab.answer(position)
    assert "You got 1 of 2 right" in tab.sees("debrief").inner_text()


def test_the_feedback_draws_where_each_target_went(server, visit):
    running = server({"practice.trials": 2}, design="reversible", frames=[32], targets=[2])
    tab = visit(running.url).start()
    tab.page.evaluate("display.haste = 0.01")
    tab.answer(0)
    tab.page.wait_for_selector(".feedback small:visible")
    drawn = base64.b64decode(
        tab.page.locator("#trial canvas").evaluate("c => c.toDataURL()").partition(",")[2]
    )
    white = np.argwhere((np.asarray(Image.open(io.BytesIO(drawn)))[..., :3] > 200).all(axis=2)) / 8
    with pathtracker.open_dataset(running.folder / "stimuli/practice-32f.h5") as practice:
        row = practice.ids.tolist().index(webexp.trial_table(running.folder)["stimulus"][0])
        tracks, starts = practice.tracks([row])[0], practice.starts[row].tolist()
    # The targets are found by the start markers, and not by their places among the tracks.
    targets = np.concatenate([track for track in tracks if track[0].astype(int).tolist() in starts])
    distances = np.linalg.norm(white[:, None] - targets, axis=-1)
    assert len(targets) == 2 * 32 and distances.min(axis=0).max() < 0.3 and distances.min(axis=1).max() < 2
