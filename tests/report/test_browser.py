"""The pages in a real browser. `.ci/run` fails if these are skipped."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import foldwise as fw

_MARKS = """() => [...document.querySelectorAll('.chart')].filter(box => box.offsetParent).map(box =>
    [...box.querySelectorAll('.role-mark > *')]
        .filter(mark => mark.getBBox().width + mark.getBBox().height).length)"""


def check_every_chart(page):
    """Go through each menu's choices, and give the number of different charts that were seen with marks."""
    seen = set()

    def look():
        page.wait_for_selector("body[data-drawn=yes]")
        assert min(page.evaluate(_MARKS)) > 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        seen.update(page.locator(".chart:visible").evaluate_all("all => all.map(box => box.dataset.chart)"))

    def choose(menus, then):
        for menu in menus.all()[:1] if then is not look else menus.all():
            for index in range(menu.locator("option").count()):
                menu.select_option(index=index)
                then()

    def columns():
        look()
        choose(page.locator(".picker.card > .choose select:visible"), look)

    columns()
    choose(page.locator(".linked > .choose select"), columns)
    assert len(seen) == page.locator(".chart").count()
    return len(seen)


@pytest.mark.parametrize(
    ("run", "width", "least"), [("binary", 1200, 12), ("regression", 375, 10), ("labels", 1200, 18)]
)
def test_every_chart_has_marks(request, visit, run, width, least):
    assert check_every_chart(visit(request.getfixturevalue(run) / "report.html", width)) >= least


def test_markup_in_names_is_text(visit, marked_up, markup):
    page = visit(marked_up / "report.html", 375)
    check_every_chart(page)
    assert page.locator("h1").inner_text() == "Predicting <i>kind</i>"
    assert page.locator(".about").inner_text().startswith("<u>'my' \"file\".csv")
    assert set(markup) <= set(page.locator("td").all_inner_texts())
    assert markup[1] in page.locator("svg text").all_text_contents()
    page.locator(".chart .mark-rect.role-mark path").first.hover(force=True)
    assert markup[0] in page.locator("#vg-tooltip-element").inner_text()
    assert page.locator("img, u").count() == 0
    assert page.evaluate("window.broken") is None


def test_the_slider_counts_and_prices_the_held_out_rows_from_the_keyboard(visit, binary):
    page, held = visit(binary / "report.html"), fw.load(binary).out_of_fold
    ring = page.locator("figure:has-text('ROC curve') .mark-symbol.role-mark path").last
    before = ring.get_attribute("transform")

    def counts(threshold):
        said, is_so = held.p_Yes > threshold, held.observed == "Yes"
        return confusion_matrix(is_so, said).ravel().tolist()

    page.locator("[type=range]").focus()
    for _ in range(20):
        page.keyboard.press("ArrowLeft")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("5")
    assert page.locator(".at").inner_text() == "30%"
    _, alarms, missed, found = expected = counts(0.3)
    assert list(map(int, page.locator(".count").all_inner_texts())) == expected
    assert int(page.locator(".cost").inner_text()) == 5 * missed + alarms
    assert page.locator("[data-ratio=recall]").inner_text() == f"{found / (found + missed):.0%}"
    assert ring.get_attribute("transform") != before

    page.get_by_text("Find the cheapest").press("Enter")
    least = min(np.dot(counts(step / 100), [0, 1, 5, 0]) for step in range(101))
    assert int(page.locator(".cost").inner_text()) == least
    page.locator(".reset").press("Enter")
    assert page.locator(".at").inner_text() == "50%"


def test_the_picker_shows_the_chosen_column_and_the_page_prints(visit, binary):
    page = visit(binary / "report.html")
    page.locator("select").focus()
    page.keyboard.type("plan")
    page.wait_for_selector("body[data-drawn=yes]")
    figure = page.locator(".picker figure:visible")
    assert figure.locator("h3").inner_text() == "How “plan” moves the prediction"
    assert {"basic", "plus", "pro"} <= set(figure.locator("svg text").all_text_contents())

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 900})
    assert not page.locator("nav").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_pages_of_other_results(visit, tmp_path, customers, binary):
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.random((12, 3)) / 10 + [0.6, 0.7, 0.8], columns=["<b>a", "b", "c"])
    results = {
        "verdict": (fw.compare(scores, higher_is_better=True), 1),
        "card": (fw.evaluate(binary, customers(150, seed=1), by="plan"), 6),
        "pair": (fw.Explainer(binary, customers(100)).pdp(("usage", "plan")), 1),
    }
    for name, (result, charts) in results.items():
        assert check_every_chart(visit(result.report(tmp_path / f"{name}.html"), 375)) == charts
