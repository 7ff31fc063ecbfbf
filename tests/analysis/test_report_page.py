"""The report in a real browser: on a phone, on a desktop and printed on A4."""

import shutil
import subprocess

import pytest

import webexp
from analysis import write_report
from analysis.figures import FIGURES
from analysis.figures.style import SMALL

ODD_NAME = "<b>$x_1^$</b>=é"
A4_TEXT_WIDTH = round((210 - 2 * 14) / 25.4 * 96)  # In CSS pixels, within the page's margins.
# For each picture that shows, its CSS pixels per inch of the figure.
SCALES = """[...document.images].filter(image => image.offsetWidth).map(image =>
    image.naturalWidth && image.offsetWidth / image.style.getPropertyValue("--inches"))"""
WIDEST_TABLE = (
    "Math.max(...[...document.querySelectorAll('table')].map(t => t.getBoundingClientRect().right))"
)


@pytest.fixture(scope="module")
def reports(study, quick, twenty_runs, tmp_path_factory):
    nine = study(
        kind="simulated", videos=20, conditions=[f"balanced-{n}d-64f" for n in range(9)], crossings=True
    )
    tables = {"twenty runs": twenty_runs, "nine conditions": nine.replace({"model-1": ODD_NAME})}
    return {
        name: write_report(quick(table), tmp_path_factory.mktemp("report")) for name, table in tables.items()
    }


@pytest.fixture(params=["twenty runs", "nine conditions"])
def report(request, reports):
    return reports[request.param]


@pytest.fixture
def visit(browser):
    def open_page(path, width):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    page = browser.new_page(offline=True)
    yield open_page
    page.close()


def test_the_page_works_alone_and_offline(reports, browser, tmp_path):
    alone = shutil.copy(reports["nine conditions"], tmp_path / "alone.html")
    page, requests = browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    headings = page.locator("h2").all_inner_texts()
    assert (headings[0], headings[-1]) == ("Findings", "Methods")
    assert ODD_NAME in page.inner_text("#findings") and page.locator("b").count() == 0
    assert all("simulated" in title for title in page.locator("caption, summary").all_text_contents())


def test_the_figures_text_can_be_read_at_every_width(report, visit):
    page = visit(report, 390)
    for width in (390, 768, 860, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        scales = page.evaluate(SCALES)
        assert len(scales) == len(FIGURES) and min(scales) * SMALL / 72 >= 11, width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_links_every_file_beside_it(report, visit):
    links = visit(report, 1280).eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    assert set(links) - {"#data"} == {path.name for path in report.parent.iterdir()} - {"report.html"}


def test_on_a4_every_table_shows_and_no_column_is_cut(report, visit):
    page = visit(report, A4_TEXT_WIDTH)
    page.emulate_media(media="print")
    assert page.locator("details:not([open])").count() > 0
    assert page.evaluate("[...document.querySelectorAll('table')].every(table => table.checkVisibility())")
    assert page.evaluate(WIDEST_TABLE) <= A4_TEXT_WIDTH + 0.5
    assert page.locator("img.wide:visible").count() == page.locator("img:visible").count() == len(FIGURES)


def test_the_printed_file_holds_the_folded_tables_and_the_last_condition(reports, visit, program):
    printed = visit(reports["nine conditions"], 1280).pdf(format="A4")
    text = subprocess.run(
        [program("pdftotext"), "-", "-"], input=printed, capture_output=True, check=True
    ).stdout
    assert b"Criterion" in text and b"8d-64f" in text and b"continued" in text


def test_the_paper_preset_has_half_of_its_people_in_each_condition(quick, visit, tmp_path):
    webexp.init_study(tmp_path / "study", "paper", seed=0, people=4)
    webexp.simulate(tmp_path / "study", people=4)
    page = visit(write_report(quick(webexp.trial_table(tmp_path / "study")), tmp_path / "report"), 1280)
    assert "4 simulated participants (2 per condition)" in page.inner_text("table")
    rows = page.locator("details tr:has-text('original-')").all_text_contents()
    assert rows and all(text.startswith("2 simulated participants") for text in rows)


def test_images_are_not_called_videos(reference_data, quick, visit, tmp_path):
    page = visit(write_report(quick(reference_data / "edge/trials.csv"), tmp_path), 1280)
    assert "160 stimuli" in page.text_content("body") and "video" not in page.text_content("body").lower()
