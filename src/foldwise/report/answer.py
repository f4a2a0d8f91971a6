"""Can I use this model?"""

import math
from collections.abc import Iterator, Sequence

from foldwise.data.findings import Finding, counted
from foldwise.data.target import Target
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.rival import Versus
from foldwise.model.individual import IndividualModel
from foldwise.model.model import Model
from foldwise.report.parts import Banner, Block, Text, Tiles
from foldwise.report.privacy import Discretion
from foldwise.report.words import amount, glossed, percent, quoted, score, several, span, tile, with_span

QUESTION = "Can I use this model?"
KEY = Text(
    "Each range is a 95% interval: the true figure very likely lies in it. “Guessing”, the baseline, is "
    "the best that can be done without looking at any column.",
    "aside",
)
_NARROWER = ("groups", "time_order", "few_moments", "missing_role", "individual_no_better", "drift")


def banners(
    findings: Sequence[Finding], discretion: Discretion, doubts: Sequence[str] = (), skilled: str = ""
) -> list[Block]:
    """A suspected leak, then a lack of skill, then whatever else limits the answer."""

    def told(*codes: str) -> str:
        found = [each for each in findings if each.code in codes]
        remedy = [discretion.text(each.remedy, each.columns) for each in found[:1]]
        messages = list(map(discretion.message, found[:3]))
        more = [f"There are {len(found) - 3:,} more like this."] * (len(found) > 3)
        return " ".join([*messages[:1], *remedy, *messages[1:], *more])

    stops: list[Block] = []
    if leak := told("leak"):
        stops.append(Banner("stop", "Not yet: a column may give the answer away", leak))
    if useless := told("no_skill", "undefined_metric"):
        headline = f"Only in part: {skilled}" if skilled else "No: it is not shown to beat guessing"
        stops.append(Banner("stop", headline, useless))
    if limits := " ".join(filter(None, [*doubts, told(*_NARROWER)])):
        return [*stops, Banner("care", "Also take care" if stops else "Yes, with care", limits)]
    judge = "It clearly beats guessing. Whether that is good enough depends on what its mistakes cost you."
    return stops or [Banner("good", "Yes, on rows like these", judge)]


def answer(model: Model, discretion: Discretion) -> list[Block]:
    review, summary = model.review, model.summary
    scores, baselines = (review.scores, review.baselines) if review else ({}, {})
    known = scores | {model.metric: model.estimate}, baselines | {model.metric: model.baseline.value}
    said = [
        _purpose(model),
        *performance(model.target, *known, discretion.commonest(model.constant), "On new rows"),
    ]
    if review and review.reach:
        said[-1] += (
            f" It can also give a range, typically {amount(review.reach, 2)} wide, that is "
            "meant to hold the true "
            "value nine times in ten."
        )
    if model.costs and model.metric == "cost":
        said.append(
            f"At {model.costs.fn:g} for a miss and {model.costs.fp:g} for a false alarm, its mistakes cost "
            f"about {with_span(model.estimate)} a row. Guessing would cost {score(model.baseline)}."
        )
    tiles = [tile(found, baselines[name]) for name, found in scores.items() if name != model.metric]
    tiles = [each for each in tiles if each.value != "n/a"][:3]
    own = tile(model.estimate, model.baseline.value, "The search aimed at this.")
    return [
        *banners(model.findings, discretion, list(_doubts(model))),
        *(Text(sentence, "lead") for sentence in said),
        Text(scope(model), "lead"),
        Tiles([own, *tiles] if model.metric in scores else [*tiles, own]),
        *map(Text, [*_second_opinions(model), *against_rule(summary.rival)]),
        Text(
            f"{KEY.text} The scores are from rows that were held back from training ({summary.resampling}), "
            "and allow for having picked the best of many models.",
            "aside",
        ),
    ]


def performance(
    target: Target, scores: dict[str, Estimate], baselines: dict[str, float], commonest: str, where: str
) -> Iterator[str]:
    if "mae" in scores:
        yield (
            f"{where}, it is off by about {with_span(scores['mae'])} on average. Always guessing the typical "
            f"value would be off by {amount(baselines['mae'])}."
        )
    if "accuracy" not in scores:
        return
    right, guess = scores["accuracy"], baselines["accuracy"]
    said = (
        f"{where}, it is right about {score(right)} of the time ({span(right)}). "
        f"Always answering {commonest} would be right {percent(guess)} of the time."
    )
    if target.positive is not None and {"recall", "precision"} <= scores.keys():
        label, found = quoted(target.classes[target.positive]), scores["recall"]
        if found.value > 0:
            said += f" It finds {score(found)} of the {label} rows, and when it says {label} it is right "
            said += f"{score(scores['precision'])} of the time."
        elif found.value == 0:
            said += f" At its present threshold it finds none of the {label} rows."
        if right.value < guess and "cost" in scores and scores["cost"].high < baselines["cost"]:
            said += " It gives up right answers on purpose, to avoid the dearer kind of mistake."
        if right.low <= guess and "auc" in scores and scores["auc"].low > 0.5:
            said += (
                f" Given a {label} row and another, it gives the first the higher probability "
                f"{with_span(scores['auc'])} of the time."
            )
    yield said


def scope(model: Model) -> str:
    """Which new rows the scores speak for."""
    group, time = model.roles.group, model.roles.time
    if isinstance(model, IndividualModel):
        return (
            f"That holds for later rows of people already known by {quoted(group)}. A newcomer gets a shared "
            f"model, with {glossed(model.metric)[0].lower()} {with_span(model.population.estimate)}."
        )
    if time:
        whose = f", whatever their {quoted(group)}" if group else ""
        return (
            f"That holds for rows that come later by {quoted(time)}{whose}, as long as the past "
            "stays a guide."
        )
    if group:
        return f"That holds for rows with a {quoted(group)} that it has never seen, from the same source."
    if model.roles.folds:
        return (
            "That holds for rows that differ from these no more than the parts in "
            f"{quoted(model.roles.folds)} do."
        )
    return (
        "That holds for new rows gathered as these were. It was not tested on another time, "
        "place or population."
    )


def against_rule(rival: Versus | None) -> Iterator[str]:
    if rival:
        verdict = {"better": "This model is better", "worse": "Yours is better"}.get(rival.verdict)
        yield " ".join(
            [
                f"Against your own predictions. {glossed(rival.ours.metric)[0]}: "
                f"{score(rival.theirs)} for yours "
                f"and {score(rival.ours)} for this model. {verdict or 'Neither is clearly better'}.",
                *rival.notes,
            ]
        )


def _purpose(model: Model) -> str:
    target, name = model.target, quoted(model.target.name)
    what, share = f"the number {name}", ""
    if target.positive is not None:
        what = f"whether {name} is {quoted(target.classes[target.positive])}"
        share = (
            f", {percent(float(model.constant[target.positive]))} of them "
            f"{quoted(target.classes[target.positive])}"
        )
    elif target.classes:
        what = f"{name}, one of {len(target.classes):,} classes"
    said = f"It predicts {what}. It learned from {counted(model.summary.rows, 'row')}{share}."
    importance = model.explanation and model.explanation.importance
    if importance and (
        used := [n for n, low in zip(importance.names, importance.low, strict=True) if low > 0]
    ):
        said += f" It relies most on {several(map(quoted, used[:3]))}."
    return said


def _tested(model: Model) -> Estimate | None:
    if not (test := model.summary.test):
        return None
    ends = (test["estimate"][end] for end in ("value", "low", "high"))
    return Estimate(model.metric, *(math.nan if end is None else end for end in ends))


def _second_opinions(model: Model) -> Iterator[str]:
    if (tested := _tested(model)) and model.summary.test:
        rows = counted(model.summary.test["rows"], "row")
        yield f"On the separate test file of {rows}. {glossed(model.metric)[0]}: {with_span(tested)}."
        if any(each["code"] == "training_rows" for each in model.summary.test["findings"]):
            yield "Some rows of the test file are training rows, so it is not a full second opinion."


def _doubts(model: Model) -> Iterator[str]:
    summary, expected = model.summary, model.estimate
    if (tested := _tested(model)) and (
        tested.high < expected.low if summary.higher_is_better else tested.low > expected.high
    ):
        yield (
            "It did clearly worse on the test file than expected, so those rows differ from the "
            "training rows."
        )
    if summary.rival and summary.rival.verdict == "worse":
        yield "Your own predictions do better than this model."
    if summary.interrupted:
        yield "The search was stopped early, so a better model may exist."
