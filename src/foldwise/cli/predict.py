"""foldwise predict"""

from pathlib import Path
from typing import Annotated

from typer import Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_findings


def predict(
    run: o.RunFolder,
    table: o.TableFile,
    out: Annotated[
        Path | None,
        Option(
            help="A .csv, .tsv, .xlsx, .parquet or .jsonl file; standard output by default.", metavar="FILE"
        ),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="Copy this column to the output. Repeatable.", metavar="COL")
    ] = None,
    interval: Annotated[
        float | None,
        Option(help="Add bounds, or a set of classes, that hold the truth this often.", metavar="0.9"),
    ] = None,
    reasons: Annotated[
        int | None, Option(help="Add the columns that moved each prediction the most.", metavar="3")
    ] = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
) -> None:
    """Predict each row of a table with a saved model."""
    from foldwise.data.reading import Reading
    from foldwise.workflows.predict import predict_file

    print_findings(
        predict_file(run, table, out, keep or (), interval, Reading(sheet, dates, decimal), reasons),
        stderr=True,
    )
