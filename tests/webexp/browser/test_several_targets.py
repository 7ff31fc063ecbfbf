"""With several targets, the page asks about all of them, and its example shows them."""

import numpy as np

import webexp

COUNT_RED = """canvas => {
    const small = new OffscreenCanvas(32, 32).getContext("2d");
    small.imageSmoothingEnabled = false;
    small.drawImage(canvas, 0, 0, 32, 32);
    const pixels = small.getImageData(0, 0, 32, 32).data;
    return pixels.filter((value, place) => place % 4 === 0 && value === 255).length;
}"""


def test_the_example_the_question_and_the_feedback_are_about_several_dots(server, visit):
    running = server({"practice.trials": 2}, design="reversible", frames=[32], targets=[3])
    tab = visit(running.url)
    tab.click("I agree")
    tab.check_device()
    instructions = tab.sees("instructions")
    assert "any of your dots" in instructions.inner_text()
    canvas = instructions.locator("canvas").element_handle()
    tab.page.wait_for_function(f"canvas => ({COUNT_RED})(canvas) > 2 * 8", arg=canvas)  # A ring has 8 pixels.
    tab.go_on("instructions")

    tab.page.evaluate("display.haste = 1")
    truths = []
    for position, comes_next in enumerate(["#trial[data-position='1']", "#test"]):
        tab.await_question(position)
        assert "one of your dots" in tab.page.locator(".question").inner_text()
        tab.answer(position)
        truths.append(tab.page.locator(".feedback span:visible").inner_text())
        tab.page.wait_for_selector(comes_next)
    labels = webexp.trial_table(running.folder)["label"]
    expected = np.where(labels == 1, "One of your dots", "Another dot")
    assert truths == [f"{who} ended in the blue square." for who in expected]
