"""The page of `evaluate`."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.data.findings import counted
from foldwise.data.memory import UNNAMED
from foldwise.evaluation.joint_card import JointCard
from foldwise.evaluation.scorecard import Scorecard
from foldwise.metrics.subgroups import Subgroups
from foldwise.report import answer, mistakes, soundness
from foldwise.report.fit_page import MOST_TARGETS
from foldwise.report.parts import Block, Figure, Listing, Missing, Page, Picker, Section, Text, Tiles
from foldwise.report.privacy import FEWEST_ROWS, Discretion, large_enough, pooled_levels
from foldwise.report.words import glossed, quoted, score, several, span, tile

_EVERYDAY = ("accuracy", "recall", "precision", "balanced_accuracy", "mae", "r2")


def scorecard_page(card: Scorecard) -> Page:
    return Page(f"Scoring predictions of {card.evidence.target.name}", _about(card), _sections(card, 1))


def joint_page(card: JointCard) -> Page:
    shown = dict(list(card.targets.items())[:MOST_TARGETS])
    pages = {name: _sections(each, len(shown)) for name, each in shown.items()}
    sections = [
        replace(section, blocks=[Picker("Target", {n: p[at].blocks for n, p in pages.items()}, linked=True)])
        for at, section in enumerate(next(iter(pages.values())))
    ]
    overall = Section("Overall", "How good are they, all together?", joint_answer(card))
    about = _about(next(iter(shown.values())))
    return Page(f"Scoring predictions of {several(card.targets, 3)}", about, [overall, *sections])


def joint_answer(card: JointCard) -> list[Block]:
    rows = [
        (name, glossed(each.metric)[0], score(each.estimate), span(each.estimate), score(each.baseline))
        for name, each in card.targets.items()
    ]
    note = f"Only the first {MOST_TARGETS} are drawn. --target NAME gives a page of any one."
    header = ["Target", "Measure", "Score", "95% interval", "Guessing"]
    found = [(name, each) for name, own in card.targets.items() for each in own.findings]
    weak = [
        replace(each, message=f"For {name!r}: {each.message}")
        for name, each in found
        if each.code == "no_skill"
    ]
    others = {each.message: each for _, each in found if each.code != "no_skill"}
    skilled = len(rows) - len(weak)
    partly = f"it beats guessing on {skilled} of {len(rows)} targets" * bool(skilled)
    names = Discretion({name for each in card.targets.values() for name in _discretion(each).names})
    return [
        *answer.banners([*weak, *others.values()], names, skilled=partly),
        Tiles([tile(found, card.baselines[name].value) for name, found in card.scores.items()]),
        Listing("Each target", header, rows, [2, 3, 4], note * (len(rows) > MOST_TARGETS)),
        answer.KEY,
    ]


def card_answer(card: Scorecard) -> list[Block]:
    held, target, discretion = card.evidence.predictions, card.evidence.target, _discretion(card)
    baselines = {name: each.value for name, each in card.baselines.items()}
    shares = np.bincount(held.y, held.shares) if held.n_classes else held.shares
    if "accuracy" in baselines:
        baselines["accuracy"] = float(shares.max())
    names = [name for name in _EVERYDAY if name in card.scores and name != card.metric]
    names = [name for name in names if held.positive is not None or name not in ("recall", "precision")]
    tiles = [
        tile(card[name], baselines[name] if name not in ("recall", "precision") else None)
        for name in names[:3]
    ]
    where = f"On these {counted(card.rows, 'row')} of {quoted(target.name)}"
    worse = ["Your own predictions do better than these."] * bool(
        card.rival and card.rival.verdict == "worse"
    )
    return [
        *answer.banners(card.findings, discretion, worse),
        *(
            Text(said, "lead")
            for said in answer.performance(
                target, card.scores, baselines, discretion.commonest(shares), where
            )
        ),
        Tiles([*tiles, tile(card.estimate, card.baseline.value, "The verdict goes by this.")]),
        *map(Text, answer.against_rule(card.rival)),
        answer.KEY,
    ]


def _sections(card: Scorecard, sharing: int) -> list[Section]:
    discretion = _discretion(card)
    found = [each for each in card.findings if each.code != "no_skill"]
    rows = [
        (glossed(name)[0], score(each), span(each), score(card.baselines[name]))
        for name, each in card.scores.items()
        if math.isfinite(each.value)
    ]
    averaged = "With more than two classes, some are averaged over them." * (
        card.evidence.predictions.n_classes > 2
    )
    every = Listing(
        "Every measure", ["Measure", "Score", "95% interval", "Guessing"], rows, [1, 2, 3], averaged, 0
    )
    wrong = [*mistakes.mistakes(card.evidence, discretion, sharing), *_subgroups(card)]
    data = soundness.notices(found, discretion) or [Text("Every row could be read and scored.", "lead")]
    return [
        Section("Verdict", "Can I use these predictions?", [*card_answer(card), every]),
        Section("Data", soundness.QUESTION, data),
        Section("Mistakes", "Where are they wrong?", wrong),
    ]


def _subgroups(card: Scorecard) -> Iterator[Block]:
    evidence = card.evidence
    if not evidence.by:
        yield Text("No subgroups were asked for. --by COL scores each subgroup of a column.", "aside")
    for name, found in card.subgroups.items():
        title = f"{glossed(card.metric)[0]} by {quoted(name)}"
        if (levels := pooled_levels(evidence.by[name])) is not evidence.by[name]:
            blind = evidence.blind(card.headline)
            found = Subgroups.of(card.headline, evidence.predictions, blind, evidence.units, name, levels)
        if not (large := large_enough(found)):
            yield Missing(title, f"No subgroup has {FEWEST_ROWS} rows.")
            continue
        side = "right" if card.higher_is_better else "left"
        yield Figure(
            large.plot(), f"The further {side} a dot lies, the better it does in that subgroup.", title
        )


def _discretion(card: Scorecard) -> Discretion:
    evidence, held = card.evidence, card.evidence.predictions
    rows = np.bincount(held.y, minlength=held.n_classes).tolist() if held.n_classes else ()
    return Discretion.of([evidence.source, *evidence.columns], evidence.target.classes, rows)


def _about(card: Scorecard) -> list[str]:
    source = card.evidence.source
    return [*[source] * (source not in ("", UNNAMED)), counted(card.rows, "row")]
