"""Tables as other experiments' software writes them, and names as people type them."""

import re

import pandas as pd
import pytest

from analysis.trials.cleaning import clean
from pathtracker import UserError, read_trials
from pathtracker.formats.trial_checks import check_trials

# In each, p1 is right on v0 and v1, wrong on v2, and does not answer v3.
TABLES = {
    "phases": """observer,kind,phase,stimulus,label,response,rt_ms,frames,flag_blur
p1,human,instructions,,,,,,
p1,,Instruction 2,,,space,[1.5],n/a,?
p1,human,Practice trials,v0,left,f,-3,many,0
p1,human,practice_1,demo,1,1,500,8,0
p1,human,practice_2,demo,0,1,500,8,0
p1,human,test,v0,0,0,600,8,0
p1,human,test,v1,1,1,700,8,0
p1,human,test,v2,0,1,800,8,0
p1,human,test,v3,1,,,8,0
""",
    "jsPsych": """"rt_ms","stimulus","response","trial_type","observer","kind","label","correct","score"
"","","","preload","p1","human","","",""
"5012","<p class=""big"">Welcome,
press a key</p>","Enter","html-keyboard-response","p1","human","","",""
"900","<p>Ready?</p>","0","html-button-response","p1","human","","false",""
"null","+","null","html-keyboard-response","p1","human","","",""
"600","v0","0","video-button-response","p1","human","0","true","10"
"null","+","null","html-keyboard-response","p1","human","","",""
"700","v1","1","video-button-response","p1","human","1","true","20"
"800","v2","1","video-button-response","p1","human","0","false","20"
"null","v3","null","video-button-response","p1","human","1","false","20"
"8000","","{""age"":""31""}","survey-text","p1","human","","",""
""",
    "older jsPsych": """observer,kind,stimulus,correct,rt_ms
p1,human,<p>Welcome</p>,,-1
p1,human,v0,true,600
p1,human,v1,true,700
p1,human,v2,false,800
p1,human,v3,false,-1
""",
    "PsychoPy": """\ufeffstimulus,label,kind,trials.thisN,response,rt_ms,observer,frameRate,
,,,,space,,p1,59.94,
v0,0,human,0,0,600,p1,59.94,
v1,1,human,1,1,700,p1,59.94,
v2,0,human,2,1,800,p1,59.94,
v3,1,human,3,None,,p1,59.94,
""",
    "Gorilla": """Event Index,Observer,Kind,Zone,Response,Correct,RT ms,Stimulus,Label,Zone
1,p1,human,,BEGIN TASK,0,,,,
2,p1,human,continue_button,,0,3000.5,,,
3,p1,human,response_button,0,1,600,v0,0,
4,p1,human,response_button,1,1,700,v1,1,
5,p1,human,response_button,1,0,800,v2,0,
6,p1,human,timelimit,,0,,v3,1,
END OF FILE
""",
    "R": """"observer" "kind" "stimulus" "label" "response" "rt_ms" "practice"
"1" "p1" "human" NA NA NA 4000 NA
"2" "p1" "human" "v0" 0 1 900 TRUE
"3" "p1" "human" "v0" 0 0 600 FALSE
"4" "p1" "human" "v1" 1 1 700 FALSE
"5" "p1" "human" "v2" 0 1 800 FALSE
"6" "p1" "human" "v3" 1 NA NA FALSE
""",
}


@pytest.mark.parametrize("software", TABLES)
def test_only_the_test_trials_count(tmp_path, software):
    (tmp_path / "t.csv").write_text(TABLES[software], encoding="utf-8")
    table = read_trials(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(check_trials(table), table)
    cleaned = clean([table])
    found = cleaned.trials[["stimulus", "correct", "rt_ms"]].to_numpy().tolist()
    assert found == [["v0", 1, 600], ["v1", 1, 700], ["v2", 0, 800]]
    assert cleaned.missing.observer.tolist() == ["p1"]
    assert len(cleaned.trials) + cleaned.left_out.trials.sum() == len(table)


def cleaned(*tables):
    return clean([check_trials(table) for table in tables])


def test_phases_that_we_do_not_know_are_named(answers):
    (note,) = cleaned(answers(a="1101").assign(phase=["demo", "main", "main", "post-training"])).notes
    assert "demo, main and post-training" in note


def test_other_meanings_of_our_column_names_change_nothing(answers):
    table = answers(a="1101").assign(seed=range(4), status="unfinished", source=["a", "b", "c.mp4", "d"])
    result = cleaned(table)
    assert (len(result.trials), set(result.trials.condition), result.notes) == (4, {"all"}, [])


@pytest.mark.parametrize("column", ["observer", "condition", "stimulus"])
@pytest.mark.parametrize(
    "names",
    [
        ("easy", "EASY"),
        ("p 1", "p1"),
        ("7", "7.0"),
        ("007", "7"),
        ("0.5", "0,50"),
        ("É", "é"),
        ("12", "1.20E+01"),
        ("p1", "\uff501"),
    ],
)
def test_two_spellings_are_named(answers, column, names):
    with pytest.raises(UserError, match=re.escape(f"{names[0]!r} and {names[1]!r}") + f".*one {column}"):
        cleaned(*(answers(a="1").assign(**{column: name}) for name in names))


def test_a_participants_number_is_the_same_with_leading_zeros(answers):
    with pytest.raises(UserError, match="'p2' and 'p02' look like two spellings"):
        cleaned(answers(p2="1.", p02=".1"))
    assert cleaned(answers(p10="1", p100="1", p1="1", m01="1", m001="1")).trials.observer.nunique() == 5


def test_times_in_seconds_are_pointed_out(answers, quick):
    assert "holds seconds" in " ".join(quick(answers(a="10").assign(rt_ms=[0.6, 2.1])).notes)
    assert not quick(answers(a="10").assign(rt_ms=[40, 600])).notes


@pytest.mark.parametrize("column", ["observer", "condition"])
@pytest.mark.parametrize("names", [("Zoë", "Zoe\u0308"), ("a b", " a\xa0 b "), ("7", 7.0)])
def test_names_that_read_the_same_are_one(answers, column, names):
    table = answers(a="11").assign(**{column: pd.Series(names, dtype=object)})
    assert cleaned(table).trials[column].tolist() == [names[0]] * 2
