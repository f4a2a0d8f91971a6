"""The pages, saved charts and notebook displays of results other than a model."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli import app
from foldwise.report import bundle


@pytest.fixture
def run(tmp_path, monkeypatch, read):
    """Runs a command with --report in this process, and reads its page."""
    monkeypatch.chdir(tmp_path)

    def invoke(line):
        done = CliRunner().invoke(app, [*line.split(), "--report", "page.html"], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return read(tmp_path / "page.html")

    return invoke


def test_benchmark_and_compare_state_the_verdict(run, numbers):
    numbers(120).to_csv("t.csv", index=False)
    page = run("benchmark t.csv --target y --learners linear,baseline --cv 5 --jobs 1 --out bench")
    sentence = fw.compare("bench").sentence
    assert sentence in page.words and "What was run?" in page.headings
    assert sentence in run("compare bench").words


def test_assess_gives_each_answer_and_a_page_for_the_individual_model(run, read, tmp_path):
    rng = np.random.default_rng(0)
    person, x = np.repeat(np.arange(12), 20), rng.normal(size=240)
    table = {"who": [f"Secret{each}" for each in person], "x": x, "y": x + person + rng.normal(size=240)}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    page = run(
        "assess t.csv --target y --group who --ask rows --learners linear --trials 1 --jobs 1 --out own"
    )
    assert page.headings[-2:] == ["Would more rows help?", "Does a model for each person help?"]
    own = read(tmp_path / "own" / "report.html")
    assert "later rows of people already known by “who”" in own.words
    assert "Secret" not in page.own + own.own


def test_evaluate_checks_the_intervals_on_new_rows_only(run, regression, numbers, labels):
    model, new = fw.load(regression), numbers(400, seed=5)
    low, high = model.predict_interval(new, 0.8).T
    assert fw.evaluate(model, new).coverage.covered[1].value == pytest.approx(new.y.between(low, high).mean())
    assert fw.evaluate(model, numbers(600)).coverage is None
    new.assign(guess=3 * new.a).to_csv("t.csv", index=False)
    assert "It needs a model's intervals" in run("evaluate t.csv --target y --predicted guess").words


def test_labels_alone_and_several_targets_get_pages(read, labels, tmp_path):
    card = fw.evaluate(target=list("aabbcc") * 5, predicted=list("abbbcc") * 5)
    assert "They need probabilities" in read(card.report(tmp_path / "a.html")).words
    table = {
        "a": np.arange(-20, 20) / 10,
        "b": np.zeros(40),
        "up": np.arange(40) > 19,
        "luck": [True, False] * 20,
    }
    page = read(fw.evaluate(labels, table).report(tmp_path / "b.html"))
    assert page.headings[0] == "How good are they, all together?" and len(page.charts) == 10


def test_a_report_never_replaces_the_input(tmp_path):
    (path := tmp_path / "scores.html").write_text("y,p\n1,0.9\n0,0.2\n")
    done = CliRunner().invoke(
        app, ["evaluate", str(path), "--target", "y", "--predicted", "p", "--report", str(path)]
    )
    assert "also the input" in str(done.exception) and path.read_text().startswith("y,p")


def test_the_page_draws_the_chart_that_plot_returns(read, regression):
    spec = fw.load(regression).review.weak_spots.plot().to_dict()
    assert spec["layer"] in [chart["spec"]["layer"] for chart in read(regression / "report.html").charts]


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_plot_saves(regression, numbers, tmp_path, ending, start):
    fw.evaluate(regression, numbers(100, seed=1), by="b").plot().save(path := tmp_path / f"chart.{ending}")
    assert path.read_bytes().startswith(start)


def test_notebooks_get_html_with_no_script(marked_up, labels, binary, customers):
    model, card = fw.load(marked_up), fw.evaluate(binary, customers(100, seed=2))
    for result in (model, fw.load(labels), model.explanation.importance, card, card.roc):
        shown = result._repr_html_()
        assert (
            "<script" not in shown and "<img" not in shown and ("<table" in shown or 'class="tile"' in shown)
        )
    assert "&lt;i&gt;kind&lt;/i&gt;" in model._repr_html_()


def test_a_damaged_cache_is_built_again(monkeypatch, tmp_path):
    built = iter(["first", "second"])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda: next(built))
    fetch = bundle._bundle.__wrapped__
    assert [fetch(), fetch()] == ["first", "first"]
    (path,) = tmp_path.glob("foldwise/*")
    path.write_bytes(path.read_bytes()[:-1])
    assert fetch() == "second"
