"""Whoever is stopped is told why, and what to do."""

import pytest

import webexp

PHONE = {"viewport": {"width": 390, "height": 660}, "is_mobile": True, "has_touch": True}
CONTACT = {"contact": "dots@example.org"}
SONA = "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=12&credit_token=abc"


def test_each_device_is_checked_when_it_arrives(server, visit):
    running = server(recruiter="prolific")
    link = f"{running.url}?PROLIFIC_PID=a"
    phone = visit(link, **PHONE)
    told = phone.sees("incompatible").inner_text()
    assert "phone or a tablet" in told and "same link on a computer" in told and "window" not in told
    phone.click("This device has a keyboard")
    phone.agree()
    assert "screen is too small" in phone.sees("device").inner_text()
    phone.pick("unable")
    assert "screen is too small" in phone.sees("incompatible").inner_text()

    computer = visit(link)
    computer.check_device()
    computer.go_on("instructions")
    computer.answer(0)
    computer.await_question(1)

    resumed = visit(link, **PHONE)
    told = resumed.sees("incompatible").inner_text()
    assert "so far are saved" in told and "code" not in told
    assert not any(url.endswith("/video") for url in resumed.requests)
    computer.finish([1, 2, 3])
    assert not webexp.trial_table(running.folder)[["flag_resumed", "flag_seen_twice"]].any(axis=None)
    assert webexp.participant_table(running.folder)["flag_resumed"].tolist() == [0]


def test_prolific_is_never_told_full(server, visit):
    running = server(recruiter="prolific", people=1)
    running.person("returned").start().answer()
    assert visit(f"{running.url}?PROLIFIC_PID=replacement").start().finish(range(4)).is_visible()


def test_the_full_screen_gives_a_next_step_and_the_researcher_sees_who_came(server, visit, cli):
    running = server(CONTACT | {"recruitment.return_url": SONA}, recruiter="sona", people=1)
    running.person("17").start().answer()
    tab = visit(f"{running.url}?survey_code=4711")
    told = tab.sees("full").inner_text()
    assert "dots@example.org" in told and "cancel your sign-up" in told
    assert (
        "4711" in cli("experiment", "status", running.folder, "--people").out.partition("\nTurned away\n")[2]
    )
    webexp.erase(running.folder, "17")
    tab.click("Try again")
    tab.start().finish(range(4))


def test_a_second_press_of_the_space_bar_does_not_skip_the_instructions(server, visit):
    tab = visit(server().url, hz=None).agree()
    tab.sees("device")
    # In the page, so that the second press is quick however busy the machine is.
    tab.page.evaluate("""() => new MutationObserver(() => setTimeout(() => {
        for (const type of ["keyup", "keydown", "keyup"]) {
            dispatchEvent(new KeyboardEvent(type, {code: "Space"}));
        }
        window.pressed = true;
    }, 200)).observe(document.getElementById("instructions"), {attributeFilter: ["hidden"]})""")
    for key in tab.keys:
        tab.page.keyboard.press(key)
    tab.go_on("device")
    tab.page.wait_for_function("() => window.pressed")
    assert tab.page.evaluate("document.body.dataset.screen") == "instructions"
    tab.go_on("instructions")
    tab.sees("trial")


def test_the_space_bar_scrolls_through_long_instructions(server, visit):
    tab = visit(server().url, viewport={"width": 440, "height": 440}).agree()
    tab.check_device()
    tab.page.wait_for_selector("#instructions [aria-disabled='false']")
    tab.page.keyboard.press("Space")
    assert tab.page.evaluate("[document.body.dataset.screen, scrollY > 200]") == ["instructions", True]


@pytest.mark.parametrize("fault", ["storage", "network"])
def test_a_lasting_fault_names_someone_to_contact(server, visit, fault):
    running = server(CONTACT)
    tab = visit(running.url).start()
    tab.await_question(0)
    tab.page.evaluate("display.haste = 1")
    if fault == "storage":  # as in test_a_full_disk_is_no_acknowledgement
        tab.page.route("**/api/answer", lambda route: route.fulfill(status=503, json={"reason": "storage"}))
    else:
        tab.page.route("**/api/answer", lambda route: route.abort())
    tab.answer(0)
    told = tab.sees("offline").inner_text()
    assert ("cannot store" if fault == "storage" else "Reconnecting") in told
    tab.page.evaluate(
        "() => { const now = performance.now.bind(performance); performance.now = () => now() + 2e4 }"
    )
    tab.page.wait_for_selector("#offline :text('dots@example.org')")
    tab.page.unroute("**/api/answer")
    assert "connection is back" in tab.sees("paused").inner_text()
    assert len(webexp.trial_table(running.folder)) == 1


def test_slow_saves_do_not_pause(server, visit):
    tab = visit(server().url).start()
    tab.await_question(0)
    held = []
    tab.page.route("**/api/answer", lambda route: held.append(route))
    tab.answer(0)
    assert "Waiting for the server" in tab.sees("offline").inner_text()
    held[0].continue_()
    tab.reaches("question", 1)
