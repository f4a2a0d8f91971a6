"""foldwise explain"""

from typing import Annotated

from foldwise.cli import options as o
from foldwise.cli.options import option
from foldwise.cli.printing import print_findings, print_json
from foldwise.cli.report import Report, check, save_plots, written
from foldwise.cli.warned import telling_warnings

_SHUFFLING, _TESTING = "Importance", "PIMP"


def explain(
    run: o.RunFolder,
    table: o.TableFile,
    row: Annotated[
        int | None, option(None, "Say why this row got its prediction. The first is 1.", "N")
    ] = None,
    method: Annotated[
        list[str] | None,
        option(
            None,
            "importance, effects, pdp, ice, ale, anova, interactions, surrogate, boundary or pimp; "
            "with --row, shap or lime. Repeatable; the first two by default.",
            "M",
        ),
    ] = None,
    column: Annotated[list[str] | None, option(None, "Look at this column. Repeatable.", "COL")] = None,
    pair: Annotated[tuple[str, str] | None, option(None, "Look at two columns together.", "COL COL")] = None,
    label: Annotated[
        str | None, option(None, "Explain this class's probability.", "LABEL", "--class")
    ] = None,
    sample: Annotated[int, option(None, "Use at most this many rows; 5,000 by default.", "N")] = 5000,
    plots: o.Plots = None,
    target: o.OneTarget = None,
    report: Report = None,
    json: o.Json = False,
    metric: Annotated[
        str | None, option(_SHUFFLING, "The measure; log_loss for classes by default.", "M")
    ] = None,
    repeats: Annotated[int | None, option(_SHUFFLING, "Shuffles of each column; 10 by default.", "N")] = None,
    ratio: Annotated[bool, option(_SHUFFLING, "Give the error as a multiple.", None, "--ratio")] = False,
    conditional: Annotated[
        bool, option(_SHUFFLING, "Shuffle only among like rows.", None, "--conditional")
    ] = False,
    together: Annotated[
        list[str] | None, option(_SHUFFLING, "Shuffle these as one. Repeatable.", "A,B")
    ] = None,
    permutations: Annotated[int | None, option(_TESTING, "Refits on a shuffled target.", "N")] = None,
    null: Annotated[
        str, option(_TESTING, "empirical (the default), normal, lognormal or gamma.", "D")
    ] = "empirical",
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    seed: o.Seed = 0,
) -> None:
    """Show what a saved model has learned, or why one row got its prediction."""

    from foldwise.cli.explanations import print_explained
    from foldwise.data.reading import Reading
    from foldwise.workflows.explain import Request, explain_file

    check(report, table)
    given = {"metric": metric, "repeats": repeats, "kind": "ratio" if ratio else None}
    given |= {"conditional": conditional or None, "together": together or None}  # type: ignore[dict-item]
    shuffling = {name: value for name, value in given.items() if value is not None}
    testing = {"permutations": permutations, "null": null, "jobs": jobs, "cluster": cluster}
    request = Request(method or (), row, column or (), pair, label, sample, shuffling, testing, seed, target)
    with telling_warnings():
        explained = explain_file(run, table, request, Reading(sheet, dates, decimal))
    print_findings(explained.findings, stderr=True)
    if json:
        print_json(explained.to_dict())
    else:
        print_explained(explained)
    if report is not None:
        from foldwise.model.folder import load
        from foldwise.model.many import one_target
        from foldwise.report.render import write
        from foldwise.workflows.pages import explained_page

        written(write(explained_page(explained, one_target(load(run), target)), report))
    if plots is not None:
        save_plots(explained.plots(), plots)
