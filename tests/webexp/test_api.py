"""The HTTP API: what it gives away, what it repeats and what it refuses."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

import webexp
from webexp.server.simulation import DEVICE


def dump(folder):
    with closing(sqlite3.connect(folder / "private/people.sqlite")) as db:
        return list(db.iterdump())


def test_nothing_secret_reaches_the_browser(site):
    code = site.study.config.recruitment.completion_code.encode()
    person = site.person("a").start()
    example = person.post("example").body
    person.finish()
    assert site.videos[example].label == 1 and site.videos[example] not in person.seen
    *before, last = [site.client.get("/").data, *person.replies]
    assert code in last and not any(code in reply for reply in before)
    assert not any(video.id.encode() in reply for video in site.videos.values() for reply in [*before, last])
    labels = [json.loads(reply)["practice_label"] for reply in before[1:] if b"label" in reply]
    assert sum(b"paths" in reply for reply in person.replies) == 2
    assert labels == [video.label for video in person.seen[:2]]


def test_a_reply_does_not_depend_on_the_label_or_on_being_right(site):
    right, wrong = (site.person(name).start().answer(2) for name in "ab")
    right.answer(3)
    wrong.answer(3, correct=False)
    assert right.replies[-5::2] == wrong.replies[-5::2]


def test_videos_are_compressed_for_a_browser(site):
    person = site.person("a").start()
    headers = {"X-Token": person.token, "Accept-Encoding": "gzip, br"}
    reply = site.client.post("/api/video", json={"position": 0, "showing": "a" * 16}, headers=headers)
    assert gzip.decompress(reply.data) in site.videos and len(reply.data) < 2000


def test_every_step_can_be_resent(site):
    person = site.person("a")

    def twice(step, **body):
        first = person.post(step, **body)
        stored = dump(site.folder)
        assert first.status == 200 and person.post(step, **body) == first
        assert dump(site.folder) == stored
        return first.body

    person.token = twice("enter", id="a", visit="1" * 16)["token"]
    twice("consent", id="a", agreed=True, texts=site.texts_version())
    twice("device", **DEVICE)
    while person.state["stage"] == "trial":
        answer = person.watch(seconds=0)
        twice("video", position=answer["position"], showing=answer["showing"])
        twice("answer", **answer)
    table = webexp.trial_table(site.folder)
    assert len(table) == 6 and not table[["flag_seen_twice", "flag_resumed"]].any(axis=None)


def test_bad_requests_get_a_clear_refusal_and_change_nothing(site):
    person, newcomer = site.person("a").start().answer(2), site.person("b").enter()
    person.post("answer", **(stored := person.watch()))
    current = person.watch()
    before = dump(site.folder)
    site.now += 5
    cases = [
        (409, person, "answer", stored | {"response": 1 - stored["response"]}),
        (409, person, "answer", stored | {"rt_ms": 1}),
        (409, person, "answer", current | {"position": 4}),
        (409, person, "answer", current | {"showing": "f" * 16}),
        (409, person, "video", {"position": 2, "showing": "f" * 16}),
        (409, person, "video", {"position": 4, "showing": "f" * 16}),
        (409, person, "consent", {"id": "a", "agreed": False, "texts": site.texts_version()}),
        (409, newcomer, "consent", {"id": "b", "agreed": True, "texts": "never shown"}),
        (409, person, "reply", {"question": "age", "value": 30}),
        (400, person, "answer", current | {"confidence": 1}),
        (409, newcomer, "device", DEVICE),
        (409, newcomer, "example", {}),
        (409, newcomer, "video", {"position": 0, "showing": "f" * 16}),
        (409, newcomer, "answer", current | {"position": 0}),
        (401, site.person("stranger"), "answer", current),
        (400, person, "answer", {}),
        (400, person, "answer", current | {"response": 2}),
        (400, person, "answer", current | {"response": True}),
        (400, person, "answer", current | {"response": "1"}),
        (400, person, "answer", current | {"rt_ms": -1}),
        (400, person, "answer", current | {"rt_ms": float("nan")}),
        (400, person, "answer", current | {"position": 2**70}),
        (400, person, "answer", current | {"label": 1}),
        (413, person, "answer", current | {"showing": "f" * 10_000}),
        *[
            (400, person, "enter", {"id": id_, "visit": "1" * 16})
            for id_ in (
                "",
                " ",
                "{{%PROLIFIC_PID%}}",
                "%SURVEY_CODE%",
                "{id}",
                "a\0b",
                "\ud800",
                "x" * 129,
                7,
            )
        ],
        (404, person, "answers", {}),
    ]
    for status, who, step, body in cases:
        reply = who.post(step, **body)
        assert (reply.status, bool(reply.body["message"])) == (status, True), (step, body)
    for raw in (b"", b"{", b"[]", b"null", b"\xff\xfe", b"[" * 4000):
        assert site.send("/api/answer", raw, person.token)[0] == 400
    assert dump(site.folder) == before


def test_an_id_alone_only_resumes_and_is_flagged(site):
    first = site.person("a").start().answer(3)
    first.watch()
    second = site.person(" a ").enter()
    assert second.state == {"token": second.token, "stage": "device", "position": 3, "swapped_keys": False}
    assert second.post("video", position=3, showing="f" * 16).status == 409  # until this device is checked
    second.post("device", **DEVICE)
    second.answer()
    assert second.seen[0] is first.seen[-1]
    first.post("state")
    first.finish()
    table = webexp.trial_table(site.folder)
    assert table["observer"].nunique() == 1
    assert table["flag_resumed"].tolist() == table["flag_seen_twice"].tolist() == [0, 0, 0, 1, 0, 0]
    assert webexp.participant_table(site.folder)["flag_resumed"].tolist() == [1]


def test_someone_who_returns_sees_the_code_again(site):
    code = site.person("a").start().finish().state["code"]
    again = site.person("a").start().state
    assert again["code"] == code and again["observer"] is None and "score" not in again
    assert webexp.participant_table(site.folder)["flag_resumed"].tolist() == [0]


def test_automation_and_impossible_times_are_flagged_not_rejected(site):
    site.person("driven").start(automation=True).finish()
    person = site.person("odd").start().answer(2)
    person.answer(rt_ms=20).answer(seconds=0.1).answer(scripted=True).answer(dropped_frames=3)
    table = webexp.trial_table(site.folder).query("phase == 'test'")
    assert table["flag_automation"].tolist() == [1, 1, 1, 1, 0, 0, 1, 0]
    assert table["flag_too_fast"].tolist() == [0, 0, 0, 0, 1, 1, 0, 0]
    assert table["flag_bad_timing"].tolist() == [0] * 7 + [1]
    assert set(table["excluded"]) == {""} and person.state["stage"] == "finished"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"keyboard": False}, "keyboard"),
        ({"keyboard": False, "window_width": 360}, "window"),
        ({"window_width": 360, "screen_fits": False}, "screen"),
        ({"refresh_hz": 10}, "display"),
    ],
)
def test_an_unsuitable_device_takes_no_place_and_another_may_be_tried(site, fault, reason):
    state = site.person("a").start(**fault).state
    assert (state["stage"], state["reason"]) == ("incompatible", reason)
    assert webexp.study_status(site.folder).active == 0
    assert site.person("a").enter().state["stage"] == "device"
    assert site.person("a").start().state["stage"] == "trial"


def test_a_full_disk_is_no_acknowledgement(make_study, open_site):
    site = open_site(make_study(trials=100))
    person = site.person("a").start()

    def limit(pages):
        site.people.store.run(lambda db: db.execute(f"PRAGMA max_page_count = {pages}").fetchall())

    answers = 0
    while True:
        answer = person.watch()
        limit(1)  # which SQLite raises to the file's present size
        reply = person.post("answer", **answer)
        limit(10**6)
        if reply.status != 200:
            break
        answers += 1
    assert reply.status == 503 and len(webexp.trial_table(site.folder)) == answers
    assert person.post("answer", **answer).status == 200
    assert len(webexp.trial_table(site.folder)) == answers + 1


def test_the_dashboard_and_the_preview_need_their_secrets(site):
    observer = site.person("a-recruiters-id").start().finish().state["observer"]
    page = site.client.get(f"/dashboard/{site.study.key('dashboard')}")
    assert observer in page.text and "100.0%" in page.text and "a-recruiters-id" not in page.text
    assert page.headers["Referrer-Policy"] == "no-referrer"
    wrong = [
        "/dashboard",
        "/dashboard/",
        "/dashboard/é",
        f"/dashboard/{site.study.key('preview')}",
        "/preview/x/",
    ]
    files = ["/study.toml", "/private/secret", "/static/../schema.sql", "/stimuli/practice-8f.h5"]
    assert {site.client.get(path).status_code for path in wrong + files} == {404}


def test_the_researchers_text_stays_text(make_study, open_site):
    folder = make_study({"title": "</script><b>Dots & {{ 7 * 7 }}"})
    (folder / "texts/consent.md").write_text("**Größe** <script>alert(1)</script> [x](javascript:alert(1))")
    page = open_site(folder).client.get("/").text
    assert "<strong>Größe</strong> &lt;script&gt;" in page and "{{ 7 * 7 }}" in page
    assert "<b>Dots" not in page and 'href="javascript' not in page
