"""What is stored is what happened, and the page tells people the truth about it."""

import json
import shutil

import pytest

import webexp


def flags(server, *names):
    table = webexp.trial_table(server.folder)
    return [table[f"flag_{name}"].tolist() for name in names]


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def restore(server, backup):
    server.kill()
    for path in server.folder.glob("private/people.sqlite*"):
        path.unlink()
    shutil.copy(backup, server.folder / "private/people.sqlite")
    server.start()


def test_consent_is_to_the_text_that_was_shown(server, visit):
    running = server()
    form = running.folder / "texts/consent.md"
    shown, early = form.read_text(), visit(running.url)
    early.sees("consent")
    running.kill()
    form.write_text("A newer form")
    running.start()
    early.start().finish(range(4))
    visit(running.url).agree().sees("device")
    webexp.export_study(running.folder)
    texts = json.loads((running.folder / "export/methods.json").read_text())["texts"]
    versions = webexp.participant_table(running.folder)["texts"]
    assert [texts[version]["consent"] for version in versions] == [shown, "A newer form"]


def test_a_page_from_before_a_change_of_keys_is_loaded_again(server, visit, edit):
    running = server()
    tab = visit(running.url).agree()
    tab.sees("device")
    running.kill()
    edit(running.folder, {"response.no_key": "f", "response.yes_key": "j"})
    running.start()
    with tab.page.expect_event("load"):
        tab.check_device()
    tab.keys = ("KeyF", "KeyJ")
    tab.check_device()
    assert "Press J for yes and F for no." in tab.sees("instructions").inner_text()


def test_a_window_that_shrinks_pauses_the_trial(server, visit):
    running = server()
    tab = visit(running.url)
    tab.page.evaluate("display.freezeAt = 4")
    tab.start().page.wait_for_function("() => display.draws.length === 4", polling=20)
    tab.page.set_viewport_size({"width": 960, "height": 250})
    paused = tab.sees("paused")
    assert "too small" in paused.inner_text() and paused.locator("button").is_disabled()
    tab.page.evaluate("display.thaw()")
    tab.page.set_viewport_size({"width": 440, "height": 440})
    tab.await_question(0)
    assert tab.page.evaluate("document.querySelector('#trial .keys').getBoundingClientRect().bottom") <= 440
    tab.finish(range(4))
    assert flags(running, "hidden", "seen_twice") == [[1, 0, 0, 0]] * 2


def test_an_erased_persons_tab_stores_nothing_when_it_reloads(server, visit):
    running = server(recruiter="prolific")
    tab = visit(f"{running.url}?PROLIFIC_PID=who-withdraws").start()
    tab.answer(0)
    tab.await_question(1)
    webexp.erase(running.folder, "who-withdraws")
    for _ in range(2):
        tab.page.reload()
        assert "erased" in tab.sees("unknown").inner_text()
    tab.click("Start again")
    tab.click("I do not agree")
    tab.sees("declined")
    assert b"who-withdraws" not in all_bytes(running.folder)


@pytest.mark.parametrize("began_before_the_backup", [True, False])
def test_after_a_restore_people_hear_the_truth_and_repeats_are_flagged(
    server, visit, began_before_the_backup
):
    running = server()
    backup = webexp.back_up(running.folder)
    tab = visit(running.url).start()
    tab.answer(0)
    tab.await_question(1)
    if began_before_the_backup:
        backup = webexp.back_up(running.folder)
    tab.answer(1)
    tab.await_question(2)
    restore(running, backup)
    tab.answer(2)
    if began_before_the_backup:
        assert "lost your latest answers" in tab.sees("lost").inner_text()
        tab.go_on("lost")
        tab.finish([1, 2, 3])
        assert flags(running, "seen_twice", "restored") == [[0, 1, 1, 0], [0, 1, 1, 1]]
    else:
        assert "lost your answers" in tab.sees("unknown").inner_text()
        tab.click("Start again")
        tab.start().finish(range(4))
        assert sum(*flags(running, "seen_twice")) == 3


def test_a_reply_that_a_restore_lost_is_asked_for_again(make_study, add_questions, serve, visit):
    running = serve(add_questions(make_study()))
    tab = visit(running.url).agree()
    tab.check_device()
    age = tab.sees("question-age").locator("input")
    backup = webexp.back_up(running.folder)
    age.fill("30")
    tab.pick("submit")
    tab.sees("instructions")
    restore(running, backup)
    tab.go_on("instructions")
    tab.go_on("lost")
    tab.sees("question-age")
    tab.pick("submit")
    tab.go_on("instructions")
    tab.answer(0)
    tab.await_question(1)
    assert webexp.participant_table(running.folder)["q_age"].tolist() == [30]


def test_what_happens_before_the_dots_move_is_not_flagged(server, visit):
    running = server({"practice.trials": 2, "playback.first_frame_ms": 500})
    tab = visit(running.url)
    tab.page.evaluate("display.freezeAt = 1")
    tab.start().page.wait_for_function("() => display.draws.length === 1", polling=20)
    tab.page.reload()  # during the still first frame
    tab.go_on("instructions")
    tab.page.evaluate("display.haste = 1")
    tab.answer(0)
    tab.page.wait_for_selector(".feedback:visible")
    tab.hide()
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    tab.sees("paused")
    tab.hide(False)
    tab.answer(1)
    tab.sees("test")
    assert flags(running, "seen_twice", "hidden", "unfocused") == [[0, 0]] * 3
