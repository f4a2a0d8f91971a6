"""foldwise evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_json, say
from foldwise.cli.report import Report, check, written


def _option(panel: str, text: str, metavar: str) -> object:
    return Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


_BARE = "Predictions made elsewhere"


def evaluate(
    run: Annotated[
        str,
        Argument(metavar="[RUN]", help="A folder that `foldwise fit` wrote. Leave it out to score columns."),
    ],
    table: Annotated[
        str | None, Argument(metavar="TABLE", help="Rows with their outcomes.", show_default=False)
    ] = None,
    metric: Annotated[
        list[str] | None, Option(help="The headline, or one more measure. Repeatable.", metavar="M")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="Score each subgroup of this column. Repeatable.", metavar="COL")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="Compare with your own predictions in this column.", metavar="COL")
    ] = None,
    costs: Annotated[str | None, Option(help="Score the cost of the mistakes.", metavar="fp=1,fn=5")] = None,
    plots: Annotated[
        Path | None, Option(help="Save the charts in this folder, as PNG files.", metavar="DIR")
    ] = None,
    report: Report = None,
    json: o.Json = False,
    target: Annotated[str | None, _option(_BARE, "The column of outcomes.", "COL")] = None,
    predicted: Annotated[
        list[str] | None,
        _option(_BARE, "Numbers, labels or probabilities. Repeat it for each p_<class>.", "COL"),
    ] = None,
    task: Annotated[
        str | None, _option(_BARE, "classification or regression; inferred by default.", "T")
    ] = None,
    positive: Annotated[
        str | None, _option(_BARE, "The class that a lone probability is of.", "LABEL")
    ] = None,
    group: Annotated[str | None, _option("Columns", "Intervals count these groups, not rows.", "COL")] = None,
    time: Annotated[
        str | None, _option("Columns", "Intervals count blocks of this time, not rows.", "COL")
    ] = None,
    weight: o.Weight = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
) -> None:
    """Score a saved model on a table, or score predictions that a table already holds."""
    from foldwise.charts.files import save_charts
    from foldwise.cli.many import print_joint_card
    from foldwise.cli.scorecard import print_scorecard
    from foldwise.errors import FoldwiseError
    from foldwise.evaluation.joint_card import JointCard
    from foldwise.workflows import evaluate as workflow

    if table is None and (target is None or Path(run).is_dir()):
        raise FoldwiseError(
            "give a run and a table, as in `foldwise evaluate RUN new.csv`, or a table of predictions, as in "
            "`foldwise evaluate scored.csv --target COL --predicted COL`."
        )
    check(report, run, table)
    card = workflow.evaluate(
        None if table is None else run,
        run if table is None else table,
        target=target,
        predicted=predicted or None,
        metrics=[name for names in metric or () for name in names.split(",")],
        costs=costs,
        by=by or None,
        baseline=baseline,
        group=group,
        time=time,
        weight=weight,
        task=task,
        positive=positive,
        sheet=sheet,
        dates=dates,
        decimal=decimal,
    )
    if json:
        print_json(card.to_dict())
    else:
        (print_joint_card if isinstance(card, JointCard) else print_scorecard)(card)
    if report is not None:
        written(card.report(report))
    if plots is not None:
        saved = save_charts(card.plots(), plots)
        say(f"Saved {', '.join(path.name for path in saved)} in {plots}.", stderr=True)
