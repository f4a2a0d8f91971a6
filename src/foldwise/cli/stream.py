"""foldwise stream"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from foldwise.cli import options as o
from foldwise.cli.printing import interval, number, print_findings, print_json, print_table, say

if TYPE_CHECKING:
    from foldwise.model.streamed import StreamModel, StreamRecord

_LATEST_DRIFTS = 5


def stream(
    table: o.TableFile,
    target: o.Target,
    out: Annotated[
        Path | None,
        Option(help=f"The run folder, to make or go on with; one in {o.RUNS} by default.", metavar="DIR"),
    ] = None,
    learner: Annotated[
        str,
        Option(
            help="linear, naive-bayes, mlp or hoeffding-tree, which learn as rows come, "
            "or any of `foldwise learners`, which is refitted.",
            metavar="NAME",
        ),
    ] = "linear",
    approach: Annotated[
        str | None,
        Option(help="incremental, or refit on a sliding window or a reservoir sample.", metavar="HOW"),
    ] = None,
    window: Annotated[int | None, Option(help="Rows to keep; 10,000 by default.", metavar="ROWS")] = None,
    every: Annotated[
        int | None, Option(help="Rows between refits; half the window by default.", metavar="ROWS")
    ] = None,
    drift: Annotated[str, Option(help="scan, adwin, page-hinkley or none.", metavar="DETECTOR")] = "scan",
    checkpoint: Annotated[float, Option(help="Seconds between checkpoints.", metavar="SECONDS")] = 10,
    task: o.TaskKind = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    positive: o.Positive = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Learn from rows as they arrive, in constant memory, scoring each before learning it."""
    from foldwise.data.options import Reading
    from foldwise.streams.choices import StreamChoices
    from foldwise.workflows.stream import Session

    choices = StreamChoices.of(learner, approach, window, every, drift, seed)
    kinds = {"ignore": ignore, "categorical": categorical, "numeric": numeric}
    session = Session(target, {"task": task, "positive": positive} | kinds, choices, checkpoint, shown=True)
    model = session.run(table, Reading(sheet, dates, decimal), out, o.RUNS)
    assert session.folder is not None
    print_json(model.to_dict() | {"out": str(session.folder)}) if json else _print(model, session.folder)
    if model.summary.interrupted:
        raise Exit(130)


def _print(model: "StreamModel", out: Path) -> None:
    from foldwise.cli.summary import print_next
    from foldwise.data.findings import counted

    record, target = model.stream, model.target
    if urgent := [finding for finding in model.findings if finding.urgent]:
        print_findings(urgent)
        say()
    columns = counted(len(model.features), "column")
    say(f"Predicting {target.name!r} from {columns} and a stream of {record.rows:,} rows", "bold")
    reason = target.reason if target.reason == "as asked" else f"In the first rows, {target.reason}"
    say(f"Task: {target.task}. {reason[0].upper()}{reason[1:]}.")
    say(f"Learner: {record.method}.")
    if record.new_rows < record.rows:
        say(f"This run added {record.new_rows:,} of them, and skipped {record.known_rows:,} read before.")
    say()
    _print_scores(record)
    say()
    _print_drifts(record)
    if rest := model.findings[len(urgent) :]:
        say()
        print_findings(rest)
    say()
    stopped = " Stopped early: the same command goes on from here." * model.summary.interrupted
    say(f"Saved in {out} after {model.summary.seconds:.1f} s.{stopped}")
    print_next(out)


def _print_scores(record: "StreamRecord") -> None:
    spans = {f"all {record.scored:,}": record.overall}
    if record.recent_rows < record.scored:
        spans[f"last {record.recent_rows:,}"] = record.recent
    rows = [
        (
            span,
            name,
            number(each.estimate.value),
            interval(each.estimate),
            number(each.baseline.value),
            each.by,
        )
        for span, scores in spans.items()
        for name, each in scores.items()
    ]
    say("Prequential scores: each row was predicted before it was learned", "bold")
    print_table(["rows", "metric", "score", "95% interval", "baseline", "which guesses from"], rows, [2, 4])
    say(f"Intervals are by blocks of time. The first {record.rows - record.scored} rows were only learned.")
    say("These are scores while learning. The saved model stands still, and falls behind if the rows change.")


def _print_drifts(record: "StreamRecord") -> None:
    if record.detector == "none":
        say("Drift was not watched for.")
    elif not record.recovered:
        rises = f" The errors rose {record.alarms:,} times, but a new model did no better." * bool(
            record.alarms
        )
        say(f"No drift called for a new model.{rises}".replace(" 1 times", " once"))
    else:
        shown = record.recoveries[-_LATEST_DRIFTS:]
        latest = f", of which the last {len(shown)}" * (len(shown) < record.recovered)
        say(f"Drifts that called for a new model: {record.recovered:,}{latest}", "bold")
        rows = [[f"{row:,}" for row in (each.began, each.noticed, each.replaced)] for each in shown]
        print_table(["began near row", "noticed", "model replaced"], rows, [0, 1, 2])
