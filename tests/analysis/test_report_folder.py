"""What writing a report may replace, and what it never does."""

import base64
import errno

import pandas as pd
import pytest
from matplotlib.figure import Figure

from analysis import accuracy_figure, save_figure, write_report
from analysis.figures import FIGURES
from analysis.report.folder import reserved_report
from pathtracker import write_trials
from pathtracker.support.errors import UserError

OF_ONE_MODEL = {"report.html", "accuracy.csv", "agreement.csv", "tests.csv", "consistency.csv"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def small_figures(monkeypatch):
    """Which files are written matters here, not what they show."""

    def small(results, narrow):
        return Figure((1, 1)) if results.reference else None

    monkeypatch.setattr("analysis.report.writing.FIGURES", dict.fromkeys(FIGURES, small))


@pytest.fixture(scope="module")
def full(study, quick):
    table = study(crossings=True)
    return quick(table.assign(excluded=table.observer == "p3"))


@pytest.fixture(scope="module")
def one_model(study, quick):
    return quick(study().query("observer == 'model-1'"))


def test_overwriting_leaves_nothing_of_the_old_report_and_all_of_the_users(full, one_model, tmp_path):
    write_report(full, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert len(contents(tmp_path)) == 30
    with pytest.raises(UserError, match="--overwrite"):
        write_report(one_model, tmp_path)
    (tmp_path / "report.html").unlink()  # Sent to a colleague, say.
    write_report(one_model, tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {"notes.txt", *OF_ONE_MODEL}


def test_a_full_disk_keeps_the_old_report(full, one_model, tmp_path, monkeypatch):
    write_report(one_model, tmp_path)
    before = contents(tmp_path)

    def no_space(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Figure, "savefig", no_space)
    with pytest.raises(OSError, match="accuracy.png: No space"):
        write_report(full, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_two_cannot_write_one_folder(one_model, cli, tmp_path):
    with reserved_report(tmp_path, overwrite=True):
        with pytest.raises(UserError, match="Another command is writing"):
            write_report(one_model, tmp_path, overwrite=True)
        assert "Another command is writing" in cli("analyze", "t.csv", "--out", tmp_path, "--overwrite").err


@pytest.mark.parametrize(
    "name", ["accuracy.csv", "consistency.csv", "report.html", "accuracy.png", "accuracy.pdf"]
)
def test_a_file_of_the_users_with_one_of_our_names_is_never_replaced(full, tmp_path, name):
    write_report(full, tmp_path)
    path = tmp_path / name
    if path.suffix == ".csv":
        pd.read_csv(path).assign(my_comment="check").to_csv(path, index=False)
    elif path.suffix == ".html":
        path.write_text("<title>My thesis</title>")
    else:
        save_figure(accuracy_figure(full), path)
    before = contents(tmp_path)
    with pytest.raises(UserError, match=f"{name} exists and is not part of a report"):
        write_report(full, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_an_input_with_one_of_our_names_is_never_replaced(study, quick, cli, tmp_path):
    table = tmp_path / "tests.csv"
    write_trials(study(), table)
    before = contents(tmp_path)
    assert "never replaced" in cli("analyze", table, "--out", tmp_path, "--overwrite").err
    with pytest.raises(UserError, match="never replaced"):
        write_report(quick(table), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_report_of_version_0_1_0_is_replaced(one_model, tmp_path):
    headers = {
        "accuracy": "observer,kind,condition,n,accuracy,low,high,d_prime,criterion,median_rt_ms,missing,"
        "level,observers,versus_interval,reference,model,recipe,note",
        "agreement": "\ufeffobserver,condition,metric,value,low,high,n_stimuli,maximum,label_alone,label_0,"
        "label_1,level,reference,note",
        "comparisons": "first,second,metric,estimate,low,high,t,df,p,p_holm,n_stimuli,reference,note",
        "consistency": "observer,a,b\r\na,,0.5\r\nb,0.5,",
        "crossings": "observer,kind,crossings,n,accuracy,low,high",
        "left_out": "observer,kind,reason,trials,observer_removed",
        "tests": "observer,kind,test,scope,estimate,low,high,t,df,p,p_holm,n,note",
    }
    for name, header in headers.items():
        (tmp_path / f"{name}.csv").write_bytes(f"{header}\r\n".encode())
    for kind in ("png", "pdf"):
        save_figure(Figure((1, 1)), tmp_path / f"crossings.{kind}")
    picture = base64.b64encode((tmp_path / "crossings.png").read_bytes()).decode()
    page = "<title>PathTracker analysis</title>"
    page += f'<img id="figure-crossings" src="data:image/png;base64,{picture}">'
    (tmp_path / "report.html").write_text(page)
    write_report(one_model, tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == OF_ONE_MODEL
