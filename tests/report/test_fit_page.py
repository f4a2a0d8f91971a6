import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest

import foldwise as fw
from foldwise.report import words
from foldwise.workflows.plan import Plan
from foldwise.workflows.recipe import recipe_of

QUESTIONS = [
    "Can I use this model?",
    "Is the data sound?",
    "Where is it wrong?",
    "What did it learn?",
    "What was tried?",
    "How do I repeat it?",
]


@pytest.mark.parametrize("run", ["binary", "regression", "labels"])
def test_a_fit_ends_with_a_small_page_that_is_drawn_again_without_the_data(request, read, tmp_path, run):
    run = request.getfixturevalue(run)
    page = read(run / "report.html")
    assert page.headings == QUESTIONS
    assert len(page.source.encode()) < 3e6
    for name in ("manifest.json", "model.zip"):
        shutil.copy(run / name, tmp_path)
    assert fw.load(tmp_path).report(tmp_path / "new" / "again.html").read_text("utf-8") == page.source


def test_the_first_sentences_hold_the_held_out_figures(read, binary, regression):
    held, page = fw.load(binary).out_of_fold, read(binary / "report.html")
    right, found = held.prediction == held.observed, held.prediction[held.observed == "Yes"] == "Yes"
    guess = held.observed.value_counts(normalize=True)
    assert f"right about {right.mean():.0%} of the time" in page.words
    assert f"“{guess.idxmax()}” would be right {guess.max():.0%}" in page.words
    assert f"finds {found.mean():.0%} of the “Yes” rows" in page.words

    held, page = fw.load(regression).out_of_fold, read(regression / "report.html")
    assert f"off by about {(held.observed - held.prediction).abs().mean():#.3g} (" in page.words
    assert f"would be off by {(held.observed - held.observed.median()).abs().mean():#.3g}." in page.words


def test_a_leak_or_a_lack_of_skill_comes_first(read, fit, numbers, labels, regression):
    def opening(run):
        return read(run / "report.html").words.partition(QUESTIONS[0])[2][:70]

    table, options = numbers(150), {"learners": "linear", "trials": 1}
    assert "Yes, on rows like these" in opening(regression)
    assert "may give the answer away" in opening(fit(table.assign(copy=table.y * 2), "y", **options))
    assert "No: it is not shown to beat guessing" in opening(fit(table.drop(columns="a"), "y", **options))
    assert "Only in part: it beats guessing on 1 of 2 targets" in opening(labels)


def test_what_could_not_be_computed_says_why(read, binary, tmp_path):
    page = read(replace(fw.load(binary), explanation=None).report(tmp_path / "bare.html"))
    assert page.headings == QUESTIONS
    assert "This kind of fit does not measure them" in page.words


def test_the_review_finds_where_the_noise_is(regression):
    """The noise grows with b, and the truth is a line in a."""
    model = fw.load(regression)
    spots, coverage = model.review.weak_spots, model.review.coverage
    assert spots.names[0].startswith("b from 0.7") and spots.names[0].endswith(" up") and spots.clear[0]
    assert coverage.covered[2].low < coverage.promised[2] == 0.9 < coverage.covered[2].high
    effect = model.explanation.effects["a"]
    slopes = np.polyfit(effect.grid, effect.curves[..., 0].T, 1)[0]
    assert slopes == pytest.approx(np.full(30, 3), abs=0.4)


def test_the_strongest_interaction_is_the_planted_one(fit):
    rng = np.random.default_rng(0)
    table = dict(zip("abc", rng.uniform(-1, 1, size=(3, 600)), strict=True))
    table["y"] = 2 * table["a"] * table["c"] + table["b"] + table["a"] + rng.normal(size=600) / 10
    first = fw.load(fit(table, "y", learners="lightgbm", trials=1)).explanation.interactions[0]
    assert set(first[:2]) == {"a", "c"}


def test_the_command_on_the_page_repeats_the_run(command, customers, tmp_path):
    customers(150).assign(**{"an id": range(150)}).to_csv(tmp_path / "my rows.csv", index=False)
    options = {"ignore": ["note", "an id"], "categorical": "plan", "costs": {"fp": 1, "fn": 3}, "seed": 4}
    model = fw.fit(tmp_path / "my rows.csv", "churn", trials=1, learners=["linear"], cv=3, jobs=1, **options)
    again = command(*shlex.split(model.recipe.command)[1:], "--out", "again", "--jobs", 1)
    assert "Report: again/report.html" in again.stdout.replace("\\", "/"), again.stderr
    repeated = fw.load(tmp_path / "again")
    assert (repeated.estimate, repeated.recipe.fingerprint) == (model.estimate, model.recipe.fingerprint)


def test_an_option_that_names_a_folder_loses_its_path(numbers, regression):
    recipe = recipe_of([fw.Task(numbers(), "y")], Plan(budget=5.0, warm_start=regression, refit=True))
    assert recipe.command == "foldwise fit TABLE --target y --budget 5 --refit --seed 0 --warm-start run"


def test_the_report_command_replaces_only_pages(command, labels, read, tmp_path):
    assert command("report", labels, "--target", "up", "--out", "up.html").returncode == 0
    assert "Predicting up" in read(tmp_path / "up.html").words
    before = (labels / "model.zip").read_bytes()
    refused = command("report", labels, "--out", labels / "model.zip")
    assert (refused.returncode, (labels / "model.zip").read_bytes()) == (2, before)
    assert "would be overwritten" in refused.stderr


def test_the_model_is_saved_even_if_its_page_fails(monkeypatch, numbers, tmp_path):
    monkeypatch.setattr("foldwise.report.pages.page_of", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fw.fit(numbers(100), "y", out=tmp_path, trials=1, learners="linear", jobs=1)
    assert fw.load(tmp_path).estimate.value > 0


@pytest.mark.parametrize(
    ("share", "spelled"),
    [(0.5, "50%"), (0.958, "95.8%"), (0.9996, "99.96%"), (0.999999, "over 99.99%"), (1, "100%")],
)
def test_nearly_all_never_reads_as_all(share, spelled):
    assert words.percent(share) == spelled
