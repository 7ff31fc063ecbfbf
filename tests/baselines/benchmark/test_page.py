"""The benchmark's page in a real browser."""

import numpy as np
import pytest

from baselines import run_benchmark
from baselines.benchmark.mistakes import some_mistakes
from baselines.benchmark.stored import stored_entries
from baselines.observers import CannotAnswer, Observer
from pathtracker.stimuli.suites import SUITES

ODD_NAME = "=<b>é/../x</b>"


class Yes(Observer):
    name = ODD_NAME

    def check(self, dataset):
        if dataset.targets > 1:
            raise CannotAnswer("One <i>target</i> only.")

    def answer(self, shown):
        return np.ones(len(shown.ids))

    def columns(self, dataset):
        return {"trained_on": "<script>cats</script>"}


@pytest.fixture
def visit(browser):
    page = browser.new_page(offline=True, viewport={"width": 375, "height": 800})

    def open_page(results):
        page.goto((results.folder / "report.html").absolute().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield open_page
    page.close()


def rows(page, table):
    cells = page.eval_on_selector_all(
        f"{table} tbody tr", "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )
    return {row[0]: row[1:] for row in cells}


def test_a_model_stands_among_the_baselines_with_its_leads_and_its_mistakes(whole, visit):
    page = visit(whole)
    board, stored = rows(page, "#leaderboard"), stored_entries(SUITES["tracking-1"])
    assert (
        list(board) == [entry.name for entry in stored]
        and "partial" not in page.content().split("</style>")[1]
    )
    assert board["sort"][0] == f"{100 * whole.trials['correct'].mean():.1f}"
    lead = whole.trials["correct"].mean() - np.mean(list(stored[0].correct.values()))
    assert rows(page, ".leads")["kalman"][0] == f"−{-100 * lead:.1f}"
    assert page.evaluate("document.images[0].naturalWidth") > 500
    mistakes = some_mistakes(whole.entries[0])
    assert [whole.trials.query("track == @track")["correct"].iloc[row] for track, row in mistakes] == [0] * 4


def test_users_text_stays_text_and_a_partial_run_says_so(draw_once, visit):
    page = visit(run_benchmark({ODD_NAME: Yes(), "kalman": "sort"}, "out", videos=20))
    board = rows(page, "#leaderboard")
    assert board[ODD_NAME][0] == "50.0*" and board[ODD_NAME][-1] == "<script>cats</script>"
    assert {"kalman", "kalman (as shipped)"} <= board.keys()
    assert page.inner_text(".declined") == "several: One <i>target</i> only."
    assert "partial" in page.title() and "first 20 of" in page.inner_text(".partial")


def test_a_long_name_leaves_the_score_in_sight_and_fewer_frames_are_shown(draw_once, visit):
    class Glancing(Yes):
        name, trained_on = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "the web"

        def columns(self, dataset):
            return {"frames_sent": min(100, dataset.frames)}

    page = visit(run_benchmark([Glancing(), "sort"], "out", videos=2))
    board = rows(page, "#leaderboard")
    assert (board[f"{Glancing.name} (sent 100 frames)"][-1], board["sort"][-1]) == ("the web", "nothing")
    assert page.evaluate("document.querySelector('.score').getBoundingClientRect().right") < 375


def test_the_papers_suite_is_set_beside_its_figure_and_the_shortcuts(draw_once, visit):
    results = run_benchmark("sort", "out", suite="paper", videos=20)
    page = visit(results)
    published = rows(page, "#published")
    assert published["SORT Kalman"][1:] == ["97", "64", "54", "96", "62", "52"]
    assert published["Human"][5].startswith("87.5") and "sort (run here)" in published
    assert "shortcut-markers" in rows(page, "#leaderboard") and results.scores["pair_accuracy"].isna().all()
