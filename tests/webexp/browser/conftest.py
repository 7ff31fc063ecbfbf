"""Chromium, and a participant who works the real page with the keyboard and the mouse."""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUICK = {"playback.blank_ms": 0, "playback.first_frame_ms": 0, "playback.frame_rate": 30}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # so a recruiter can never be reached
]
KEYS = ("ArrowLeft", "ArrowRight")


@pytest.fixture(scope="module")
def chromium(program):
    options = {"executable_path": program("chromium", "chromium-browser", "google-chrome"), "args": FLAGS}
    with sync_playwright() as playwright:
        yield playwright.chromium, options


@pytest.fixture(scope="module")
def browser(chromium):
    kind, options = chromium
    with kind.launch(**options) as running:
        yield running


class Tab:
    keys = KEYS

    def __init__(self, context, url, hz):
        self.page, self.errors, self.requests = context.new_page(), [], []
        self.page.set_default_timeout(90_000)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.requests.append(request.url))
        if hz:
            script = Path(__file__).with_name("display.js").read_text()
            self.page.add_init_script(f"{script}\ninstallDisplay({hz})")
        self.page.goto(url)

    def sees(self, screen):
        self.page.wait_for_selector(f"#{screen}")
        return self.page.locator(f"#{screen}")

    def reaches(self, step, position=None):
        at = "" if position is None else f"[data-position='{position}']"
        self.page.wait_for_selector(f"#trial[data-step='{step}']{at}")

    def click(self, label):
        self.page.get_by_role("button", name=label).click()

    def pick(self, value):
        """Clicks a button of the present screen, in any language."""
        self.page.locator(f"section:visible button[value='{value}']").click()

    def go_on(self, screen):
        button = self.page.wait_for_selector(f"#{screen} [value='continue'][aria-disabled='false']:enabled")
        button.evaluate("button => button.scrollIntoView()")
        self.page.keyboard.press("Space")

    def check_device(self):
        self.sees("device")
        for key in self.keys:
            self.page.keyboard.press(key)
        self.pick("continue")

    def agree(self):
        self.sees("consent")
        self.pick("agree")
        return self

    def start(self):
        self.agree().check_device()
        self.go_on("instructions")
        return self

    def await_question(self, position):
        """Goes past the pause that follows an outage."""
        question = f"#trial[data-step='question'][data-position='{position}']:visible"
        while self.page.wait_for_selector(f"{question}, #paused:visible").get_attribute("id") == "paused":
            self.page.keyboard.press("Space")

    def answer(self, position, response=1):
        self.await_question(position)
        self.page.keyboard.press(self.keys[response])

    def finish(self, positions):
        for position in positions:
            self.answer(position)
        self.go_on("debrief")
        return self.sees("finished")

    def hide(self, hidden=True):
        """Headless tabs are always visible, so this stands in for the browser's own event."""
        self.page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )


@pytest.fixture
def visit(browser):
    """Opens a tab, on a display of `hz` that the test controls, or with `hz=None` on Chromium's own."""
    tabs, contexts = [], []

    def open_tab(url, hz=60, context=None, **options):
        if context is None:
            contexts.append(
                context := browser.new_context(**{"viewport": {"width": 960, "height": 720}} | options)
            )
        tabs.append(Tab(context, url, hz))
        return tabs[-1]

    yield open_tab
    for context in contexts:
        context.close()
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def server(make_study, serve):
    """Serves four test trials and, unless asked for, no practice and no waiting."""
    return lambda changes=(), **options: serve(
        make_study(QUICK | {"practice.trials": 0} | dict(changes), **options)
    )
