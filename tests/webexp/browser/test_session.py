"""A participant's whole session, and everything that can go wrong in it."""

import json

import webexp

PROLIFIC = "https://app.prolific.com/submissions/complete?cc="


def assert_one_row_per_trial(server, responses, seen_twice=()):
    table = webexp.trial_table(server.folder)
    assert table["response"].tolist() == responses and table["observer"].nunique() == 1
    assert table.index[table["flag_seen_twice"] == 1].tolist() == list(seen_twice)
    assert not table["flag_resumed"].any()


def test_from_prolific_to_the_completion_code(server, visit, sql):
    running = server(
        {"practice.trials": 2, "test.rest_every": 2, "playback.frame_rate": 4}, recruiter="prolific"
    )
    tab = visit(f"{running.url}?PROLIFIC_PID=abc123&STUDY_ID=s1&SESSION_ID=s2", hz=None)
    tab.click("I agree")
    tab.check_device()
    example = tab.sees("instructions").locator("canvas")
    first = example.evaluate("canvas => canvas.toDataURL()")
    tab.page.wait_for_function("first => document.querySelector('canvas').toDataURL() !== first", arg=first)
    tab.page.evaluate("""() => {
        const note = ([{ target }]) => (window.steps ??= []).push(target.dataset.step);
        const trial = document.getElementById("trial");
        new MutationObserver(note).observe(trial, { attributeFilter: ["data-step"] });
    }""")
    tab.go_on("instructions")
    for position, screen in enumerate([None, "test", None, "rest", None, "debrief"]):
        tab.answer(position, position % 2)
        if screen:
            tab.go_on(screen)
    finished, code = (
        tab.sees("finished"),
        webexp.Study.load(running.folder).config.recruitment.completion_code,
    )
    assert finished.locator("output").inner_text() == code
    assert finished.get_by_role("link", name="Return to Prolific").get_attribute("href") == PROLIFIC + code

    assert_one_row_per_trial(running, [0, 1] * 3)
    feedback = [step for step in tab.page.evaluate("steps") if step in ("right", "wrong")]
    assert feedback == [
        ("wrong", "right")[correct] for correct in webexp.trial_table(running.folder)["correct"][:2]
    ]
    query = "SELECT recruiter_id, recruiter_study, recruiter_session, automation FROM participants"
    assert sql(running.folder, query) == [("abc123", "s1", "s2", 1)]
    assert all(url.startswith(running.url) for url in tab.requests)

    returner = visit(f"{running.url}?PROLIFIC_PID=abc123")
    assert returner.finish([]).locator("output").inner_text() == code


def test_the_other_ways_out(server, visit):
    running = server(recruiter="prolific")
    settings = webexp.Study.load(running.folder).config.recruitment
    for query in ("", "?PROLIFIC_PID={{%PROLIFIC_PID%}}"):
        assert "no participant id" in visit(running.url + query).sees("problem").inner_text()

    sizes = {"viewport": {"width": 375, "height": 667}, "screen": {"width": 1280, "height": 800}}
    tab = visit(f"{running.url}?PROLIFIC_PID=a", **sizes)
    tab.click("I do not agree")
    assert tab.sees("declined").locator("a").get_attribute("href") == PROLIFIC + settings.no_consent_code
    tab.click("Read the consent form again")
    tab.click("I agree")
    tab.click("I cannot do this")
    refusal = tab.sees("incompatible")
    assert refusal.locator("a").get_attribute("href") == PROLIFIC + settings.incompatible_code
    assert "window is too small" in refusal.inner_text() and "keyboard" not in refusal.inner_text()
    tab.click("Check again")
    tab.page.set_viewport_size({"width": 800, "height": 600})
    tab.check_device()
    tab.sees("instructions")


def test_a_reload_in_any_phase_carries_on(server, visit):
    running = server({"practice.trials": 2, "test.rest_every": 2})
    tab = visit(running.url)

    def reload_at(screen):
        tab.sees(screen)
        tab.page.reload()
        tab.sees(screen)

    reload_at("consent")
    tab.click("I agree")
    reload_at("device")
    tab.check_device()
    reload_at("instructions")
    tab.go_on("instructions")
    tab.answer(0)
    tab.await_question(1)
    tab.page.reload()
    tab.go_on("welcome_back")
    for position, screen in enumerate(["test", None, "rest", None, "debrief"], 1):
        tab.answer(position)
        if screen:
            reload_at(screen)
            tab.go_on(screen)
    code = tab.sees("finished").locator("output").inner_text()
    tab.page.reload()
    assert tab.sees("finished").locator("output").inner_text() == code  # and not the debrief again
    assert_one_row_per_trial(running, [1] * 6, seen_twice=[1])


def test_every_acknowledgement_is_lost_once(server, visit):
    running, lost = server(), set()

    def lose_first_reply(route):
        response = route.fetch()
        if (request := (route.request.url, route.request.post_data)) in lost:
            route.fulfill(response=response)
        else:
            lost.add(request)
            route.abort()

    tab = visit("about:blank")
    tab.page.route("**/api/*", lose_first_reply)
    tab.page.goto(running.url)
    tab.start().finish(range(4))
    assert {url.rpartition("/")[2] for url, _ in lost} >= {"enter", "consent", "device", "video", "answer"}
    assert_one_row_per_trial(running, [1] * 4)


def test_the_network_drops_and_the_code_waits_for_the_last_answer(server, visit):
    running = server()
    tab = visit(running.url).start()
    tab.await_question(0)
    # A hotel's network answers everything with its own page.
    tab.page.route("**/api/*", lambda route: route.fulfill(body="<h1>Sign in</h1>"), times=2)
    for position in range(3):
        tab.answer(position)
    tab.await_question(3)
    tab.page.context.set_offline(True)
    tab.answer(3, 0)
    tab.sees("offline")
    code = webexp.Study.load(running.folder).config.recruitment.completion_code
    assert code not in tab.page.content() and len(webexp.trial_table(running.folder)) == 3
    tab.page.context.set_offline(False)
    assert code in tab.finish([]).inner_text() and tab.page.locator("#offline").is_hidden()
    assert_one_row_per_trial(running, [1, 1, 1, 0])


def test_the_server_is_killed_and_restarted(server, visit):
    running = server()
    tab = visit(running.url).start()
    tab.answer(0)
    tab.await_question(1)
    running.kill()
    tab.answer(1, 0)
    tab.sees("offline")
    running.start()
    tab.finish([2, 3])
    assert_one_row_per_trial(running, [1, 0, 1, 1])


def test_with_cookies_blocked_an_unsent_answer_survives_a_reload(server, visit, chromium, tmp_path):
    (tmp_path / "profile/Default").mkdir(parents=True)
    blocked = {"profile": {"default_content_setting_values": {"cookies": 2}}}
    (tmp_path / "profile/Default/Preferences").write_text(json.dumps(blocked))
    running, (kind, options) = server(), chromium
    with kind.launch_persistent_context(tmp_path / "profile", **options) as context:
        tab = visit(running.url, context=context).start()
        assert (
            tab.page.evaluate("() => { try { localStorage } catch (error) { return error.name } }")
            == "SecurityError"
        )
        tab.page.route("**/api/answer", lambda route: route.abort())
        tab.answer(0, 0)
        tab.page.reload()
        tab.page.unroute("**/api/answer")
        tab.go_on("welcome_back")
        tab.finish([1, 2, 3])
    assert_one_row_per_trial(running, [0, 1, 1, 1])


def test_one_id_in_two_tabs_is_one_participant(server, visit):
    running = server()
    first = visit(f"{running.url}?id=P07").start()
    first.answer(0)
    first.await_question(1)
    second = visit(f"{running.url}?id=P07", context=first.page.context)
    second.go_on("welcome_back")
    second.answer(1, 0)
    second.await_question(2)
    first.answer(1, 1)
    first.go_on("elsewhere")
    first.finish([2, 3])
    assert_one_row_per_trial(running, [1, 0, 1, 1], seen_twice=[1, 2])


def test_on_a_lab_computer_the_button_or_the_plain_link_starts_someone_new(server, visit):
    running = server()
    tab = visit(running.url).start()
    tab.finish(range(4))
    tab.click("Next participant")
    tab.start().finish(range(4))
    visit(running.url, context=tab.page.context).start().finish(range(4))
    assert webexp.trial_table(running.folder).groupby("observer").size().tolist() == [4, 4, 4]


def test_a_preview_is_marked_and_the_dashboard_shows_people_only(server, visit):
    running = server(recruiter="prolific")
    preview, dashboard = (line.split()[-1] for line in running.announced.splitlines()[2:])
    tab = visit(preview).start()
    assert tab.finish(range(4)).locator("output").inner_text() == "PREVIEW"
    assert webexp.Study.load(running.folder).config.recruitment.completion_code not in tab.page.content()
    assert tab.page.get_by_text("Preview:").is_visible()
    observer = running.person("a").start().finish().state["observer"]
    tab.page.goto(dashboard)
    assert tab.page.locator(".tiles b").all_inner_texts() == ["1 of 4", "0", "4"]
    assert tab.page.get_by_role("cell", name=observer).is_visible()
    assert tab.page.locator("main").evaluate("main => getComputedStyle(main).display") == "grid"
