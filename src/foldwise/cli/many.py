"""What is printed of several targets."""

from collections.abc import Iterable
from pathlib import Path

from foldwise.cli.printing import interval, number, print_findings, print_table, say
from foldwise.cli.summary import print_next
from foldwise.evaluation.joint_card import JointCard
from foldwise.metrics.estimate import Estimate
from foldwise.model.many import ManyTargets


def print_many(model: ManyTargets, out: Path) -> None:
    print_findings(model.findings)
    summary, how = model.models[0].summary, "along a chain" if model.chained else "each on its own"
    say(
        f"Predicting {len(model.targets)} targets, {how}, "
        f"from {len(model.features):,} columns and {summary.rows:,} rows",
        "bold",
    )
    _print_scores(
        ((each.target.name, each.estimate, each.baseline) for each in model.models),
        model.scores,
        model.baselines,
    )
    say(f"Expected on new rows. From {summary.resampling}, corrected for choosing among candidates.")
    if model.test:
        say(
            f"On the test file's {model.test['rows']:,} rows, "
            f"{model.test['metric']} is {number(model.test['estimate']['value'])}."
        )
    say()
    say(f"Saved in {out} after {model.seconds:.1f} s.")
    print_next(out)


def print_joint_card(card: JointCard) -> None:
    findings = {finding.message: finding for each in card.targets.values() for finding in each.findings}
    print_findings(findings.values())
    say(f"{len(card.targets)} targets on {card.rows:,} rows", "bold")
    _print_scores(
        ((name, each.estimate, each.baseline) for name, each in card.targets.items()),
        card.scores,
        card.baselines,
    )
    say("--target NAME gives every measure of one target.")


def _print_scores(
    own: Iterable[tuple[str, Estimate, Estimate]], scores: dict[str, Estimate], baselines: dict[str, Estimate]
) -> None:
    lines = [*(("all targets", each, baselines[name]) for name, each in scores.items()), *own]
    rows = [
        (name, each.metric, number(each.value), interval(each), number(blind.value))
        for name, each, blind in lines
    ]
    print_table(["", "metric", "score", "95% interval", "baseline"], rows, [2, 4])
