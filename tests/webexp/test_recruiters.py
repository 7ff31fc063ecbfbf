"""Links in and out. The addresses are compared, and never opened."""

import pytest

import webexp
from pathtracker import UserError

SONA = "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=12&credit_token=abc&survey_code="
CODES = {
    "recruitment.completion_code": "DONE",
    "recruitment.no_consent_code": "NO",
    "recruitment.incompatible_code": "PHONE",
    "recruitment.public_url": "https://example.org/dots",
}


def way_out(person):
    return person.state["code"], person.state["return_url"]


def link(folder):
    return webexp.check_study(folder).facts["Link for participants"]


def test_prolific_has_a_code_for_each_way_out(make_study, open_site, cli):
    site = open_site(make_study(CODES, recruiter="prolific"))
    assert link(site.folder) == (
        "https://example.org/dots/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}"
        "&SESSION_ID={{%SESSION_ID%}}"
    )
    declined = site.person("b").enter()
    declined.consent(False)
    people = {
        "DONE": site.person("a").start().finish(),
        "NO": declined,
        "PHONE": site.person("c").start(keyboard=False),
    }
    printed = cli("experiment", "check", site.folder).out.split()
    for code, person in people.items():
        assert way_out(person) == (code, f"https://app.prolific.com/submissions/complete?cc={code}")
        assert code in printed


def test_sona_credits_only_those_who_finish(make_study, open_site):
    site = open_site(make_study(CODES | {"recruitment.return_url": f"{SONA}XXXX"}, recruiter="sona"))
    assert link(site.folder) == "https://example.org/dots/?survey_code=%SURVEY_CODE%"
    declined = site.person("18").enter()
    declined.consent(False)
    person = site.person("17").start().finish()
    assert way_out(person) == (None, f"{SONA}17") and way_out(declined) == (None, None)
    assert not any(b"credit_token" in reply for reply in [site.client.get("/").data, *person.replies[:-1]])


def test_sona_gets_the_link_before_it_gives_its_completion_url(cli, make_study, open_site, edit):
    folder = make_study(CODES, recruiter="sona")
    checked = cli("experiment", "check", folder)
    assert checked.code == 0 and "?survey_code=%SURVEY_CODE%" in checked.out
    assert "admits nobody yet" in checked.out
    site = open_site(folder)
    assert site.person("17").start().state["stage"] == "closed"  # They would get no credit.
    assert site.person("x", site.preview).start().finish().state["stage"] == "finished"
    edit(folder, {"recruitment.return_url": "https://school.sona-systems.com/"})
    assert "SONA's client-side completion URL" in cli("experiment", "check", folder).err
    edit(folder, {"recruitment.return_url": SONA})
    site = open_site(folder)
    assert way_out(site.person("17").start().finish()) == (None, f"{SONA}17")
    assert way_out(site.person("x", site.preview).enter()) == (None, None)


def test_a_generic_id_cannot_add_to_the_return_url(make_study, open_site):
    settings = {
        "recruitment.id_parameter": "uid",
        "recruitment.return_url": "https://example.org/r?u={id}&c={code}",
    }
    site = open_site(make_study(CODES | settings, recruiter="generic"))
    assert link(site.folder) == "https://example.org/dots/?uid={id}"
    person = site.person("a&c={code}#é").start().finish()
    assert way_out(person) == ("DONE", "https://example.org/r?u=a%26c%3D%7Bcode%7D%23%C3%A9&c=DONE")


def test_a_lab_link_is_plain(site):
    assert link(site.folder) == "http://127.0.0.1:8000/"
    assert site.person("P07").start().finish().state["return_url"] is None


def test_declining_cannot_earn_the_completion_code(make_study):
    with pytest.raises(UserError, match="must differ"):
        webexp.check_study(make_study(CODES | {"recruitment.no_consent_code": "DONE"}, recruiter="prolific"))
