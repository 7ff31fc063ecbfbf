"""What is drawn and when, and which key presses count."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

import webexp

PAPER = {"playback.frame_rate": 15, "playback.first_frame_ms": 1000}


def freeze_after(tab, frames):
    """Start the study, and stop the display once that many frames are drawn."""
    tab.page.evaluate(f"display.freezeAt = {frames}")
    tab.start().page.wait_for_function(f"() => display.draws.length === {frames}", polling=20)


def stored(server, tab, answers=1):
    tab.await_question(answers)
    return webexp.trial_table(server.folder)


def assert_exact_on_screen(server, tab, block):
    with tab.page.expect_response("**/api/video") as sent:
        freeze_after(tab, 5)
    frame = server.videos[sent.value.body()].pixels[4]
    screen = np.asarray(Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB"))
    rows, columns = np.nonzero(np.isin(screen, (0, 255)).all(axis=2))
    square = screen[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    np.testing.assert_array_equal(square, frame.repeat(block, axis=0).repeat(block, axis=1))


def test_the_screen_shows_the_datasets_pixels_in_uniform_blocks(server, visit):
    running = server()
    for ratio, block in ((1, 8), (1.25, 10), (1.5, 12), (2, 16)):
        # An odd window puts the centred canvas between two pixels.
        tab = visit(running.url, device_scale_factor=ratio, viewport={"width": 641, "height": 563})
        assert_exact_on_screen(running, tab, block)


def test_where_256_pixels_do_not_divide_evenly_the_nearest_size_does(server, visit, chromium):
    running, (kind, options) = server(), chromium
    scaled = [*options["args"], "--force-device-scale-factor=1.1", "--window-size=801,723"]
    with kind.launch(**options | {"args": scaled}) as browser:
        assert_exact_on_screen(running, visit(running.url, context=browser.new_context(no_viewport=True)), 9)


@pytest.mark.parametrize(("rate", "displays"), [(15, (30, 60, 75, 120, 144)), (30, (30, 75))])
def test_every_frame_is_shown_on_time_at_any_refresh_rate(server, visit, rate, displays):
    running = server(PAPER | {"playback.frame_rate": rate}, frames=[64], people=5)
    for hz in displays:
        tab = visit(running.url, hz).start()
        tab.await_question(0)
        draws, fetches, ended = tab.page.evaluate("[display.draws, display.fetches, display.now]")
        tab.answer(0)
        row = stored(running, tab).iloc[-1]
        assert running.videos[b"".join(base64.b64decode(draw["rgb"]) for draw in draws)].id == row["stimulus"]
        onsets = np.array([draw["at"] for draw in draws] + [ended]) - draws[0]["at"]
        assert np.abs(onsets[1:] - 1000 - np.arange(1, 65) * 1000 / rate).max() <= 1000 / hz
        assert row["duration_ms"] == pytest.approx(64_000 / rate, abs=1000 / hz)
        assert (row["dropped_frames"], row["flag_bad_timing"]) == (0, 0)
        assert row["refresh_hz"] == pytest.approx(hz, rel=0.05)
        assert {drawn for _, drawn in fetches} == {0}  # nothing was fetched once it had begun
        tab.page.close()


def test_a_stall_is_recorded_as_dropped_frames(server, visit):
    running = server(PAPER)
    tab = visit(running.url)
    tab.page.evaluate("display.stallAt = 2")
    tab.start().await_question(0)
    drawn = tab.page.evaluate("display.draws.length")
    tab.answer(0)
    row = stored(running, tab).iloc[0]
    assert row["dropped_frames"] == 8 - drawn == 2


def test_early_held_and_other_keys_answer_nothing(server, visit):
    running = server()
    tab = visit(running.url)
    keyboard = tab.page.keyboard
    freeze_after(tab, 4)
    keyboard.press("ArrowRight")
    keyboard.down("ArrowRight")
    tab.page.evaluate("display.thaw()")
    tab.await_question(0)
    keyboard.down("ArrowRight")  # a repeat
    tab.page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight'}))")  # an unmarked one
    keyboard.up("ArrowRight")
    for key in ("a", "Space", "Enter", "Control+ArrowRight", "CapsLock", "Shift+ArrowLeft"):
        keyboard.press(key)
    assert stored(running, tab)["response"].tolist() == [0]


def test_response_time_is_the_key_events_own(server, visit):
    running = server()
    tab = visit(running.url).start()
    tab.await_question(0)
    expected = tab.page.evaluate("""async () => {
        const event = new KeyboardEvent("keydown", { key: "ArrowLeft" });
        const sinceEnd = event.timeStamp - Math.round(display.now);
        await new Promise((resolve) => setTimeout(resolve, 150));  // the page is slow to get to it
        dispatchEvent(event);
        return sinceEnd;
    }""")
    row = stored(running, tab).iloc[0]
    assert row["rt_ms"] == pytest.approx(expected, abs=0.1) and row["flag_automation"] == 1


def test_hiding_the_tab_pauses_and_flags(server, visit):
    running = server()
    tab = visit(running.url)
    freeze_after(tab, 4)
    tab.hide()
    tab.sees("paused")
    tab.page.evaluate("display.thaw()")
    tab.page.keyboard.press("ArrowLeft")
    tab.hide(False)
    assert tab.page.evaluate("display.draws.length") == 4
    tab.answer(0)

    tab.await_question(1)  # hidden after the video: it is not played again
    tab.hide()
    tab.sees("paused")
    tab.hide(False)
    tab.answer(1)

    tab.await_question(2)
    tab.page.evaluate("dispatchEvent(new Event('blur'))")
    tab.finish([2, 3])
    table = webexp.trial_table(running.folder)
    assert table["response"].tolist() == [1] * 4
    assert table["flag_hidden"].tolist() == [1, 1, 0, 0]
    assert table["flag_seen_twice"].tolist() == [1, 0, 0, 0]
    assert table["flag_unfocused"].tolist() == [0, 0, 1, 0]
    assert tab.page.evaluate("display.draws.length") == 4 + 4 * 8
