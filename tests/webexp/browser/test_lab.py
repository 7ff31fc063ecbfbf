"""A lab's computer, which one person after another uses, and one study after another."""

import pytest

import webexp


@pytest.mark.parametrize("query", ["", "?id=P07"])
def test_a_lab_link_copied_from_the_address_bar_starts_someone_new(server, visit, query):
    running = server()
    first = visit(running.url + query).start()
    first.answer(0)
    visit(first.page.url).start().finish(range(4))
    first.finish([1, 2, 3])
    assert webexp.participant_table(running.folder)["test_trials"].tolist() == [4, 4]


def test_a_closed_tab_is_offered_again_and_the_next_person_gets_an_id(server, visit, sql):
    running = server()
    first = visit(f"{running.url}?id=P07").start()
    context = first.page.context
    first.answer(0)
    first.await_question(1)
    first.page.close()
    other = visit(running.url, context=context)
    other.click("I am a new participant")
    other.start().finish(range(4))

    again = visit(running.url, context=context)
    again.click("P07: Go on with the session")
    again.go_on("welcome_back")
    again.finish([1, 2, 3])
    again.click("Next participant")
    again.page.get_by_label("The participant's id").fill("P08")
    again.click("Start")
    again.agree().sees("device")
    (p07, anonymous, p08) = sql(running.folder, "SELECT recruiter_id, position, resumed FROM participants")
    assert (p07, anonymous[1:], p08) == (("P07", 4, 0), (4, 0), ("P08", 0, 0))


def test_the_link_opened_over_someone_elses_session_asks_whose_it_is(server, visit):
    running = server()
    tab = visit(f"{running.url}?id=P07").agree()
    tab.check_device()
    tab.sees("instructions")
    tab.page.goto(running.url)
    tab.click("I am a new participant")
    tab.sees("consent")


def test_the_next_study_at_one_address_knows_nothing_of_the_last(server, visit, sql):
    running, following = server(), server(name="following")
    tab = visit(f"{running.url}?id=P01").start()
    tab.answer(0)
    tab.await_question(1)
    running.kill()
    following.kill()
    following.port = running.port
    following.start()
    tab.page.reload()
    tab.agree().sees("device")
    visit(f"{running.url}?id=P01", context=tab.page.context).start().finish(range(4))
    assert not webexp.trial_table(following.folder)["flag_seen_twice"].any()
    ids = sql(following.folder, "SELECT recruiter_id FROM participants ORDER BY id")
    assert [id_.partition("-")[0] for (id_,) in ids] == ["anonymous", "P01"]


def test_someone_who_gets_an_erased_persons_id_has_seen_no_video(server, visit):
    running = server()
    tab = visit(f"{running.url}?id=P01").start()
    tab.finish(range(4))
    webexp.erase(running.folder, "P01")
    tab = visit(f"{running.url}?id=P01", context=tab.page.context)
    tab.click("I am a new participant")
    tab.page.get_by_label("The participant's id").fill("P01")
    tab.click("Start")
    tab.start().finish(range(4))
    assert not webexp.trial_table(running.folder)["flag_seen_twice"].any()
