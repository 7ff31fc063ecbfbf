"""A whole session in Firefox, in a real window, with real key presses on a French keyboard."""

import os
import socket
import subprocess
from contextlib import ExitStack

import pytest
from marionette_driver import Wait
from marionette_driver.marionette import Marionette

import webexp

# The X server's numbers for places on the keyboard. On a French one, KeyQ types A and Digit2 types é.
PLACES = {"KeyQ": 24, "Semicolon": 47, "KeyA": 38, "Digit2": 11, "Space": 65, "Enter": 36}
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0}


class Window:
    def __init__(self, driver, xdotool):
        self.driver, self.xdotool = driver, xdotool

    def sees(self, selector):
        script = (
            "const found = document.querySelector(arguments[0]); return found?.checkVisibility() && found"
        )
        return Wait(self.driver, timeout=90).until(
            lambda driver: driver.execute_script(script, [selector]), message=selector
        )

    def press(self, *places):
        subprocess.run([self.xdotool, "key", *(str(PLACES[place]) for place in places)], check=True)

    def button(self, screen, value="continue"):
        return self.sees(f"#{screen} [value='{value}'][aria-disabled='false']:enabled")

    def go_on(self, screen):
        self.driver.execute_script("arguments[0].scrollIntoView()", [self.button(screen)])
        self.press("Space")


@pytest.fixture
def firefox(program, monkeypatch, tmp_path):
    with ExitStack() as stack:
        command = [program("Xvfb"), "-displayfd", "1", "-noreset", "-screen", "0", "1000x800x24"]
        screen = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(screen.terminate)
        monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        subprocess.run([program("setxkbmap"), "fr"], check=True)
        # With no window manager, the keys go to the window under the pointer.
        subprocess.run([program("xdotool"), "mousemove", "20", "400"], check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        binary = os.path.realpath(program("firefox-esr", "firefox"))
        driver = Marionette(bin=binary, port=port, prefs=OFFLINE, gecko_log=str(tmp_path / "firefox.log"))
        stack.callback(driver.cleanup)
        driver.start_session()
        yield Window(driver, program("xdotool"))


def test_a_session_in_french_on_an_azerty_keyboard(make_study, add_questions, serve, firefox):
    changes = {"playback.first_frame_ms": 200, "playback.blank_ms": 100, "test.rest_every": 2}
    options = {"language": "fr", "keys": ["Q", ";"], "confidence": 3}
    running = serve(add_questions(make_study(changes, **options)))
    firefox.driver.navigate(running.url)
    firefox.button("consent", "agree").click()
    firefox.sees("#device")
    firefox.press("KeyA", "KeyQ", "Semicolon")
    assert firefox.sees("[data-code='KeyA']").text == "Q"
    firefox.go_on("device")
    firefox.button("question-age", "submit")
    firefox.sees("#question-age input").send_keys("30")
    firefox.press("Enter")
    assert "Appuyez sur M pour oui et sur A pour non." in firefox.sees("#instructions").text
    firefox.go_on("instructions")

    responses = [0, 1, 1, 0, 0, 1]
    for position, screen in enumerate([None, "test", None, "rest", "reload", None]):
        firefox.sees(f"#trial[data-step='question'][data-position='{position}']")
        firefox.press("KeyA", ("KeyQ", "Semicolon")[responses[position]])  # KeyA types Q, and is no answer.
        firefox.sees("#trial[data-step='confidence']")
        if screen == "reload":
            firefox.driver.refresh()
            firefox.sees("#trial[data-step='confidence']")
        firefox.press("Digit2")
        if screen:
            firefox.go_on("welcome_back" if screen == "reload" else screen)
    for question in ("hand", "remarks"):
        firefox.button(f"question-{question}", "skip").click()
    firefox.go_on("debrief")
    assert (
        firefox.sees("#finished output").text
        == webexp.Study.load(running.folder).config.recruitment.completion_code
    )

    table, person = webexp.trial_table(running.folder), webexp.participant_table(running.folder).iloc[0]
    assert table["response"].tolist() == responses and set(table["confidence"]) == {2}
    assert not table[["flag_seen_twice", "flag_hidden", "flag_resumed"]].any(axis=None)
    assert "Firefox" in person["browser"] and person["q_age"] == 30
    assert person[["no_key", "no_key_label", "yes_key", "yes_key_label"]].tolist() == [
        "KeyQ",
        "A",
        "Semicolon",
        "M",
    ]
