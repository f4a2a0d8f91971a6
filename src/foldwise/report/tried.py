"""What was tried, and how do I repeat it?"""

import math
from collections.abc import Iterator

import numpy as np

from foldwise.charts.progress import progress_chart
from foldwise.data.findings import counted
from foldwise.learners.registry import catalogue
from foldwise.model.model import Model
from foldwise.model.review import Recipe
from foldwise.model.summary import Standing
from foldwise.report.parts import Block, Facts, Figure, Listing, Missing, Section, Text
from foldwise.report.privacy import Discretion
from foldwise.report.words import amount, glossed, percent
from foldwise.search.registry import AUTO

QUESTION = "What was tried?"
_MOST_LISTED, _MOST_DRAWN = 200, 2000
_ENDINGS = {"done": "", "cut short": "out of time", "hopeless": "stopped early"}


def tried(model: Model, discretion: Discretion) -> Iterator[Block]:
    board, name = model.summary.leaderboard, glossed(model.metric)[0]
    failed = [each for each in board if each.status.startswith("failed")]
    ranked = [each for each in board if not each.status.startswith("failed")]
    blend = sorted((each for each in board if each.weight), key=lambda each: -each.weight)
    kinds = {each.learner for each in board} - {"baseline"}
    count, ties = (
        sum(each.learner != "baseline" for each in board),
        sum(bool(each.near_best) for each in board),
    )
    said = f"It tried {counted(count, 'candidate')} of {counted(len(kinds), 'kind')}"
    kept = sum(each.learner != "baseline" for each in blend)
    said += f", and combines {kept} in the model." if kept > 1 else f", and kept {'one' if kept else 'none'}."
    if ties > 1:
        said += f" {counted(ties - 1, 'other')} tied with the best."
    yield Text(said + (f" {len(failed):,} failed." if failed else " None failed."), "lead")
    yield _progress(model, name)
    if (search := model.search) and search.search != AUTO and search.importance:
        reading = "A longer bar is a setting that made more difference among the candidates that were tried."
        yield Figure(search.plot("importance"), reading)
    about = {name: learner.about for name, learner in catalogue().items()} | {"baseline": "Guessing"}
    shares = [
        (each.candidate, about.get(each.learner) or each.learner, percent(each.weight)) for each in blend
    ]
    refitted = f"Each was then trained again on {model.summary.refitted_on}." * model.summary.refitted
    yield Listing(
        "What the model is made of", ["Candidate", "Kind", "Share"], shares, [2], refitted, wide=False
    )
    rows = [
        (
            each.candidate,
            amount(each.score, 4),
            _standing(rank, each),
            f"{each.seconds:.1f}",
        )
        for rank, each in enumerate(ranked[:_MOST_LISTED])
    ]
    note = (
        "“Tied” cannot be told apart from the best. Each score is of one "
        "candidate alone, so the top ones run lucky: quote the figures at the top of this page."
    )
    note += f" The best {len(rows)} are listed." * (len(ranked) > len(rows))
    leaders = frozenset((rank, 1) for rank, each in enumerate(ranked) if each.near_best or not rank)
    yield Listing("Leaderboard", ["Candidate", name, "Standing", "Seconds"], rows, [1, 3], note, 8, leaders)
    if failed:
        errors = [
            (each.candidate, discretion.text(each.status.removeprefix("failed: ")))
            for each in failed[:_MOST_LISTED]
        ]
        yield Listing("Failures", ["Candidate", "Why"], errors, shown=4)
    if model.selection and len(model.selection.counts) > 1:
        yield Figure(
            model.selection.plot(), "Where the line levels off, further columns add nothing.", wide=True
        )
    if box := model.summary.black_box:
        yield Text(
            "Only readable models could be chosen. The best of all kinds scores "
            f"{amount(box.theirs.value, 4)}."
        )


def _progress(model: Model, metric: str) -> Block:
    clock = model.review.clock if model.review else {}
    done = [
        each
        for each in model.summary.leaderboard[:_MOST_DRAWN]
        if each.learner != "baseline" and each.candidate in clock and math.isfinite(each.score)
    ]
    if len(done) < 2:
        return Missing("Progress over time", "Fewer than two candidates finished with a score.")
    done.sort(key=lambda each: clock[each.candidate])
    scores, higher = np.array([each.score for each in done]), model.summary.higher_is_better
    columns = {
        "candidate": [each.candidate for each in done],
        "clock": [clock[each.candidate] for each in done],
        "value": scores,
        "best": (np.maximum if higher else np.minimum).accumulate(scores),
    }
    axis, note = (
        f"{metric} ({'higher' if higher else 'lower'} is better)",
        f"Guessing scores {amount(model.baseline.value, 4)}.",
    )
    reading = (
        "Each dot is a candidate and the line is the best so far; if it still moves at the end, "
        "give it more time."
    )
    return Figure(progress_chart(columns, axis, "Progress over time", note), reading)


def _standing(rank: int, each: Standing) -> str:
    place = "tied" * bool(each.near_best) if rank else "best"
    return ", ".join(filter(None, [place, _ENDINGS.get(each.status, each.status)]))


def repeating(recipe: Recipe | None, seed: int) -> Section:
    question = "How do I repeat it?"
    if recipe is None:
        why = "This model is a part of a larger run, whose own report has the command."
        return Section("Repeat", question, [Missing("The command", why)])
    promise = "With the same table and versions, this gives the same model."
    if not recipe.repeatable:
        promise = (
            "This search ran against the clock, so a repeat will be close but not the same. "
            "--replay rebuilds this very model from its run folder, and --trials makes a search exact."
        )
    versions = ", ".join(f"{name} {version}" for name, version in recipe.versions.items())
    facts = {
        "Seed": str(seed),
        "Fitted on": recipe.date,
        "Versions": versions,
        "Data fingerprint": recipe.fingerprint,
    }
    aside = (
        "The fingerprint changes with any cell that the model could learn from. Files are named "
        "without their folders."
    )
    return Section(
        "Repeat",
        question,
        [Text(promise, "lead"), Text(recipe.command, "code"), Facts(facts), Text(aside, "aside")],
    )
