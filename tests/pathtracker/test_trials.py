import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from pathtracker import Settings, UserError, open_dataset, write_dataset
from pathtracker.formats.tables import read_csv, write_csv
from pathtracker.formats.trials import read_trials, trial_table, write_trials
from pathtracker.support.intervals import wilson

CLEAN = """observer,kind,stimulus,label,response,score,rt_ms
007,human,12e345,1,1,,812.5
007,human,0042,0,1,,1250.25
Zoë,human,12e345,1,,,
net,model,0042,0,0,0.25,
"""
ROWS = CLEAN.splitlines()
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "TRUE and FALSE": CLEAN.replace(",1,1,", ",TRUE,TRUE,").replace(",0,0,", ",False,false,"),
    "letter case": CLEAN.replace(ROWS[0], ROWS[0].upper().replace("_", " ")).replace("human", "Human"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "title": "My study: each observer, trial by trial\nsep=,\n\n" + CLEAN,
    "R's write.csv": "".join(f'"{i or ""}",{row}\n' for i, row in enumerate(ROWS)).replace(",,,", ",NA,NA,"),
    "R's write.table": "\n".join(
        (f'"{i}" ' if i else "") + " ".join(cell or "NA" for cell in row.split(","))
        for i, row in enumerate(ROWS)
    ),
    "trailing separators": ROWS[0] + "\n" + "".join(f"{row},,\n" for row in ROWS[1:]),
    "two files joined": "\n".join([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "two marked files joined": "\n".join(
        [*ROWS[:3], ROWS[0].replace("observer", '\ufeff"observer"'), *ROWS[3:]]
    ),
    "Qualtrics' three headers": "\n".join(
        [ROWS[0], "Who?,What kind?,Which,,,,", ",".join(['"{""ImportId"":""QID1""}"'] * 7), *ROWS[1:]]
    ),
    "a sum under one column": CLEAN + "Total,,,,,,2062\n",
    "decomposed accents and hidden spaces": CLEAN.replace("Zoë", "Zoe\u0308\u200b\xa0"),
    "-1 for no response": CLEAN.replace("12e345,1,,,", "12e345,1,-1,,-1"),
    "thousands marks and percent": CLEAN.replace("1250.25", '"1,250.25"').replace("0.25,", "25%,"),
}


def read(tmp_path, text):
    path = tmp_path / "trials.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_trials(path)


def test_ids_stay_text_and_a_missing_response_stays_missing(tmp_path):
    table = read(tmp_path, CLEAN)
    assert list(table.observer) == ["007", "007", "Zoë", "net"]
    assert list(table.stimulus[:2]) == ["12e345", "0042"]
    assert table.correct.tolist() == [1, 0, pd.NA, 1]
    assert table.rt_ms[1] == 1250.25


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, name):
    table = read(tmp_path, SAVED[name]).drop(columns="phase", errors="ignore")
    pd.testing.assert_frame_equal(table, read(tmp_path, CLEAN))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_unused_columns_may_hold_anything(tmp_path, separator):
    rows = [row.split(",") for row in ROWS]
    page = '<p class="a">one, two;\tthree\n\nthe observer,kind of\n</p>'
    junk = [
        ["my\nnotes", "x", "X"],
        [page, "", "1"],
        ["A" * 300_000, page, ""],
        ["", "", ""],
        ["=1", "'", '"'],
    ]
    with (tmp_path / "wide.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(a + b for a, b in zip(junk, rows, strict=True))
    wide, plain = read_trials(tmp_path / "wide.csv"), read(tmp_path, CLEAN)
    pd.testing.assert_frame_equal(wide[plain.columns], plain)
    assert wide["my_notes"][0] == page and len(wide.columns) == len(plain.columns) + 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header line"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.replace("stimulus", "video"), "needs the column stimulus"),
        (CLEAN.replace("label", "truth"), "correct"),
        (CLEAN.replace("score", "Label"), "two columns named 'label'"),
        (CLEAN.replace("model", "robot"), "row 5: kind is 'robot'"),
        (CLEAN.replace("0042,0,1", "0042,0,2"), "row 3: response is '2'"),
        (CLEAN.replace("0042,0,1", "0042,,1"), "needs a label"),
        (CLEAN.replace("0.25,", "-3.2,"), "probability"),
        (CLEAN + "Total,,,2,2,,2062\n", "row 6.*totals"),
        (CLEAN.replace("0042,0,1", "NA,0,1"), "row 3: stimulus is ''"),
        (CLEAN.replace("Zoë", "#N/A"), "row 4: observer is ''.*NA is none"),
        (CLEAN.replace("0042,0,1", "0042,0,j"), "row 3: response is 'j'"),
        (CLEAN.replace("812.5", "-1"), "row 2: rt_ms is '-1'.*negative"),
        (CLEAN + ROWS[0].replace("label,response", "response,label"), "row 6: a header with other columns"),
        (CLEAN.replace("score", "flag_x").replace("rt_ms", "Flag X"), "two columns named 'flag_x'"),
        ("observer,kind,stimulus,correct,frame_rate\na,human,v,1,0\n", "frames per second"),
        (CLEAN + "a,human,v,1,1,,1,surplus\n", "not a regular table"),
        ("observer,kind,stimulus,label,response,correct\na,human,v,1,0,1\n", "contradicts"),
        ('observer,kind,stimulus,correct,rt_ms\na,human,v,1,"1,250"\n', "decimal or a thousands mark"),
        ("observer;kind;stimulus;correct;rt_ms\na;human;v;1;1.250\n", "decimal or a thousands mark"),
        ("observer,kind,stimulus,correct,format_version\na,human,v,1,2\n", "newer format"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_a_skipped_trial_scored_as_wrong_is_a_missing_response(tmp_path):
    text = "observer,kind,stimulus,label,response,correct\na,human,v,1,1,1\na,human,w,1,,0\nb,human,v,,,0\n"
    assert read(tmp_path, text).correct.tolist() == [1, pd.NA, 0]


def test_formulas_are_not_left_for_a_spreadsheet_to_run(tmp_path):
    write_csv(
        pd.DataFrame({"name": ["=1+1", "@x", "-a", "007"], "value": [-1.5, 2, 3, 4]}), tmp_path / "t.csv"
    )
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["name,value", "'=1+1,-1.5", "'@x,2.0", "'-a,3.0", "007,4.0"]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.text("'\"=+-@,;1a é\n", min_size=1).filter(lambda s: s == s.strip()), min_size=1))
def test_any_text_survives_writing_and_reading(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_csv(pd.DataFrame({"name": names, "other": "x"}), path)
    assert read_csv(path, ["name", "other"])["name"].tolist() == names


def test_a_models_table_describes_its_dataset_and_round_trips(tmp_path):
    write_dataset(tmp_path / "test.h5", Settings(distractors=2, frames=8), 6)
    with open_dataset(tmp_path / "test.h5") as dataset:
        scores = [0.1, 0.5, 0.51, 0.9, 0.0, 1.0]
        table = trial_table(dataset, "=run", scores=scores, model="int", seed=3, recipe=None)
        assert table.response.tolist() == [0, 0, 1, 1, 0, 1]
        assert table.correct.tolist() == list(dataset.labels == table.response)
        assert list(table.stimulus) == list(dataset.ids)
        assert set(table.condition) == {"balanced-2d-8f"} and "recipe" not in table
        for bad, message in (([0.5], "shape"), ([np.nan] * 6, "NaN"), ([2.0] * 6, "probability")):
            with pytest.raises(UserError, match=message):
                trial_table(dataset, "run", scores=bad)
    write_trials(table, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_trials(tmp_path / "t.csv"), table)
    with pytest.raises(UserError, match="already exists"):
        write_trials(table, tmp_path / "t.csv")


def test_wilson_matches_statsmodels():
    correct, n = np.array([0, 1, 7, 40, 2500]), np.array([5, 3, 10, 40, 5000])
    np.testing.assert_allclose(
        wilson(correct, n), proportion_confint(correct, n, method="wilson"), atol=1e-12
    )
    assert wilson(40, 40)[1] == 1 and wilson(0, 5)[0] == 0
    assert np.isnan(wilson(0, 0)).all()


RATED = """observer,kind,stimulus,correct,confidence,confidence_levels,staircase,scene,track
p1,human,a,1,4,4,Speed,007,Long videos
p1,human,b,0,,4,,007,Long videos
p1,human,c,0,"1,0",4,FALSE,,
"""


def test_confidence_staircases_and_scenes_survive_a_round_trip(tmp_path):
    (tmp_path / "a.csv").write_text(RATED)
    write_trials(read_trials(tmp_path / "a.csv"), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[1:] == [
        "p1,human,a,1,4,4,speed,007,Long videos",
        "p1,human,b,0,,4,,007,Long videos",
        "p1,human,c,0,1,4,,,",
    ]


@pytest.mark.parametrize("rating", ["0", "5", "2.5", "sure"])
def test_a_rating_off_the_stated_scale_is_refused_and_one_on_an_unknown_scale_passes(tmp_path, rating):
    table = RATED.replace("1,4,4", f"1,{rating},4")
    (tmp_path / "a.csv").write_text(table)
    with pytest.raises(UserError, match=f"row 2: confidence is '{rating}'"):
        read_trials(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(table.replace("confidence_levels", "other"))
    assert str(read_trials(tmp_path / "a.csv")["confidence"][0]) == rating
