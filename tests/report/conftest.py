import json
import os
import re
import shutil
from html.parser import HTMLParser
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import foldwise as fw

QUICK = {"trials": 2, "cv": 3, "learners": "linear,lightgbm", "jobs": 1}


class Read(HTMLParser):
    """A page without a browser: its `words`, its `headings`, and the data of its `charts`."""

    def __init__(self, path):
        super().__init__()
        self.source, self.pieces, self.headings, self.tag = path.read_text(encoding="utf-8"), [], [], None
        self.feed(self.source)
        self.words = " ".join(" ".join(self.pieces).split())
        self.charts = json.loads(re.search(r'id="charts">(.*?)</script>', self.source, re.S)[1])
        #: All that came from the data, which leaves out the libraries.
        self.own = self.source[: self.source.index("<script")] + json.dumps(self.charts, ensure_ascii=False)

    def handle_starttag(self, tag, attrs):
        self.tag = tag

    def handle_endtag(self, tag):
        self.tag = None

    def handle_data(self, data):
        self.pieces += [data] * (self.tag not in ("script", "style"))
        self.headings += [data] * (self.tag == "h2")


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """Fits quickly, and gives the run folder."""

    def run(table, target, **options):
        out = tmp_path_factory.mktemp("report") / "run"
        fw.fit(table, target, out=out, **QUICK | options)
        return out

    return run


@pytest.fixture(scope="session")
def binary(fit, customers):
    return fit(customers(), "churn")


@pytest.fixture(scope="session")
def regression(fit, numbers):
    return fit(numbers(600), "y")


@pytest.fixture(scope="session")
def labels(fit):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    table = table.assign(up=table.a + rng.normal(size=200) > 0, luck=rng.random(200) < 0.4)
    return fit(table, ["up", "luck"], learners="linear", trials=1)


@pytest.fixture(scope="session")
def markup():
    return [
        "</script><img src=x onerror=window.broken=1>",
        'it\'s "quoted" \\',
        "{{ 7 * 7 }} <!-- & <b>bold</b>",
        "a very long name " * 8 + "end",
        "constructor",
    ]


@pytest.fixture(scope="session")
def marked_up(fit, markup, tmp_path_factory):
    """Five classes, whose labels are also the names of the columns and the levels of one of them."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=240)
    table = pd.DataFrame({name: (y == at) + rng.normal(size=240) / 2 for at, name in enumerate(markup)})
    table[markup[0]] = np.array(markup)[np.where(rng.random(240) < 0.5, y, rng.integers(5, size=240))]
    table["<i>kind</i>"] = np.array(markup)[y]
    table.to_csv(path := tmp_path_factory.mktemp("private") / "<u>'my' \"file\".csv", index=False)
    return fit(path, "<i>kind</i>")


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None or not find_spec("playwright"):
        lacking = pytest.fail if os.environ.get("FOLDWISE_REQUIRE_BROWSER") else pytest.skip
        lacking("the report's browser tests need Playwright, and Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    with sync_playwright() as driver:
        chromium = driver.chromium.launch(
            executable_path=path, args=[*flags, "--disable-component-update", "--disable-sync"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a file, and afterwards fails on anything in the console and on any request but the file's own."""
    trouble, pages = [], []

    def open_page(path, width=1200):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}, offline=True))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn=yes]", timeout=90_000)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
