import pandas as pd


def test_the_examples_run_as_written(run_page, monkeypatch, no_curve):
    monkeypatch.setattr("analysis.report.writing.FIGURES", {})
    run_page("own-model.md", "mymodel")
    accuracy = pd.read_csv("report/accuracy.csv").query("condition == 'all'")
    assert dict(zip(accuracy["observer"], accuracy["n"], strict=True)) == dict.fromkeys(
        ("mine", "my-loop", "nearby-markers"), 32
    )
