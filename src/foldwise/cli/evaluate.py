"""foldwise evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldwise.cli import options as o
from foldwise.cli.options import option
from foldwise.cli.printing import print_json
from foldwise.cli.report import Report, check, save_plots, written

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
    plots: o.Plots = None,
    report: Report = None,
    json: o.Json = False,
    target: Annotated[str | None, option(_BARE, "The column of outcomes.", "COL")] = None,
    predicted: Annotated[
        list[str] | None,
        option(_BARE, "Numbers, labels or probabilities. Repeat it for each p_<class>.", "COL"),
    ] = None,
    task: Annotated[
        str | None, option(_BARE, "classification or regression; inferred by default.", "T")
    ] = None,
    positive: Annotated[
        str | None, option(_BARE, "The class that a lone probability is of.", "LABEL")
    ] = None,
    group: Annotated[str | None, option("Columns", "Intervals count these groups, not rows.", "COL")] = None,
    time: Annotated[
        str | None, option("Columns", "Intervals count blocks of this time, not rows.", "COL")
    ] = None,
    weight: o.Weight = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    seed: o.Seed = 0,
) -> None:
    """Score a saved model on a table, or score predictions that a table already holds."""
    options = o.apart_from(locals(), "run", "table", "metric", "plots", "report", "json")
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
    options["metric"] = [name for names in metric or () for name in names.split(",")]
    card = workflow.evaluate(*((None, run) if table is None else (run, table)), **options)
    if json:
        print_json(card.to_dict())
    else:
        (print_joint_card if isinstance(card, JointCard) else print_scorecard)(card)
    if report is not None:
        written(card.report(report))
    if plots is not None:
        save_plots(card.plots(), plots)
