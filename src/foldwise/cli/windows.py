"""foldwise windows"""

from pathlib import Path
from typing import Annotated

from typer import Option

from foldwise.cli import options as o
from foldwise.cli.warned import telling_warnings


def windows(
    table: o.TableFile,
    time: Annotated[str, Option(help="The time of each reading.", metavar="COL")],
    length: Annotated[
        str, Option(help="In the units of --time, or like 2s if that holds dates.", metavar="T")
    ],
    step: Annotated[
        str | None, Option(help="From one start to the next; the length by default.", metavar="T")
    ] = None,
    group: Annotated[str | None, Option(help="The person or device.", metavar="COL")] = None,
    target: Annotated[
        str | None, Option(help="Give each window its commonest label, or mean amount.", metavar="COL")
    ] = None,
    signal: Annotated[
        list[str] | None, Option(help="A signal to cut; all numbers by default. Repeatable.", metavar="COL")
    ] = None,
    raw: Annotated[bool, Option("--raw", help="Give aligned readings instead of summaries.")] = False,
    normalise: Annotated[bool, Option("--normalise", help="Standardise each signal in each window.")] = False,
    out: Annotated[
        Path | None, Option(help="The file to write; standard output by default.", metavar="FILE")
    ] = None,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
) -> None:
    """Cut a recording into one row for each window."""
    options = o.apart_from(locals(), "out")
    import pyarrow as pa

    from foldwise.data.writing import refuse_overwrite, write_chunks
    from foldwise.workflows import windows as cutting

    refuse_overwrite(out, table)
    with telling_warnings():
        cut = cutting.windows(**options)
    write_chunks([pa.Table.from_pandas(cut, preserve_index=False)], out)
