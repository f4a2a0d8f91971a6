"""The summary that `foldwise fit` ends with."""

from pathlib import Path

from foldwise.cli.describe import print_selection
from foldwise.cli.printing import interval, number, print_findings, print_table, say, shell_word
from foldwise.data.findings import listed
from foldwise.metrics.estimate import Estimate
from foldwise.model.folder import REPORT
from foldwise.model.model import Model

_LEADERS, _LEADING_COLUMNS = 8, 4
_READABLE_COLUMNS, _READABLE_LINES = 200, 30


def print_summary(model: Model, out: Path) -> None:
    summary, target = model.summary, model.target
    urgent = [finding for finding in model.findings if finding.urgent]
    if urgent:
        print_findings(urgent)
        say()
    say(f"Predicting {target.name!r} from {len(model.features):,} columns and {summary.rows:,} rows", "bold")
    positive = (
        "" if target.positive is None else f" The positive class is {target.classes[target.positive]!r}."
    )
    reason = target.reason.rstrip(".")
    say(f"Task: {target.task}. {reason[:1].upper()}{reason[1:]}.{positive}")
    say()
    _print_estimate(model)
    if rest := model.findings[len(urgent) :]:
        say()
        print_findings(rest)
    say()
    _print_leaderboard(model)
    say()
    if summary.search and summary.search.search != "auto":
        say(str(summary.search))
        say()
    if summary.selection:
        print_selection(summary.selection)
        say()
    if len(model.parts) == 1 and 0 < len(model.features) <= _READABLE_COLUMNS and (text := model.describe()):
        lines = text.splitlines()
        say("\n".join(lines[:_READABLE_LINES]))
        if len(lines) > _READABLE_LINES:
            say(f"... and {len(lines) - _READABLE_LINES:,} more lines, which `foldwise describe` prints.")
        say()
    say(
        f"Saved in {out} after {summary.seconds:.1f} s" + (", stopped early." if summary.interrupted else ".")
    )
    print_next(out)


def print_next(out: Path) -> None:
    if (out / REPORT).expanduser().exists():
        say(f"Report: {out / REPORT}")
    say(f"Next: foldwise predict {shell_word(out)} NEW_ROWS.csv")


def _print_estimate(model: Model) -> None:
    summary = model.summary
    way = "higher" if summary.higher_is_better else "lower"
    say(f"Expected {model.metric} on new rows ({way} is better)", "bold")
    lines = [("this model", model.estimate), ("baseline, ignoring the features", model.baseline)]
    if test := summary.test:
        found = test["estimate"]
        lines.append(
            (
                f"test file, {test['rows']:,} rows",
                Estimate(model.metric, found["value"], found["low"], found["high"]),
            )
        )
    print_table(
        ["", model.metric, "95% interval"], [(name, number(e.value), interval(e)) for name, e in lines], [1]
    )
    say(f"From {summary.resampling}, corrected for choosing among candidates.")
    if summary.refitted:
        say(f"The saved model was then refitted on {summary.refitted_on}.")
    if model.rule.threshold not in (None, 0.5):
        say(f"A row is called positive when its probability is above {model.rule.threshold:.3g}.")
    if summary.rival:
        say(str(summary.rival))
    found = model.explanation and model.explanation.importance
    if found and (used := [name for name, low in zip(found.names, found.low, strict=True) if low > 0]):
        say(f"It leans most on {listed(used[:_LEADING_COLUMNS])}.")
    if box := summary.black_box:
        cost = Estimate(model.metric, -box.advantage.value, -box.advantage.high, -box.advantage.low)
        say(
            f"The best black box scores {number(box.theirs.value)}, so being readable costs "
            f"{number(cost.value)} ({interval(cost)})."
        )
    for finding in (summary.test or {}).get("findings", ()):
        say(f"In the test file, {finding['code']}: {finding['message']}", "yellow")


def _print_leaderboard(model: Model) -> None:
    board = model.summary.leaderboard
    shown = [
        each
        for rank, each in enumerate(board)
        if rank < _LEADERS or each.weight or each.status.startswith("failed")
    ]
    say(
        f"Leaderboard, {len(shown)} of {len(board)} (each alone and uncorrected, so top scores run lucky)",
        "bold",
    )
    rows = [
        (
            each.candidate,
            number(each.score),
            "*" if each.near_best else "",
            f"{each.weight:.0%}" if each.weight else "",
            f"{each.seconds:.1f}",
            "" if each.status == "done" else each.status,
        )
        for each in shown
    ]
    print_table(["candidate", model.metric, "", "in blend", "seconds", ""], rows, [1, 3, 4])
    if marked := sum(bool(each.near_best) for each in board):
        say(f"* The best, and any that cannot be told apart from it: {marked} of {len(board)}.")
