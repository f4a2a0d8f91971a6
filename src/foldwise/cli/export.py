"""foldwise export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_json, print_table, say


def export(
    run: o.RunFolder,
    onnx: Annotated[Path, Option(help="The file to write.", metavar="FILE", show_default=False)],
    with_rows: Annotated[
        bool, Option("--with-rows", help="Allow training rows in the file, which svm and knn keep.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Write a saved model as one ONNX graph, from raw columns to predictions."""
    from foldwise.workflows.export import export_onnx

    exported = export_onnx(run, onnx, with_rows=with_rows)
    if json:
        return print_json(exported.to_dict())
    say(f"Wrote {exported.path} ({max(exported.size / 1e3, 1):,.0f} kB)", "bold")
    for title, ports in ("Inputs, all required", exported.inputs), ("Outputs", exported.outputs):
        say(f"\n{title}")
        lines = [(p.name, f"{p.type}[{', '.join(map(str, p.shape))}]", p.holds) for p in ports]
        print_table(("", "", ""), lines)
    kinds = {column.kind for column in exported.schema.columns}
    say()
    if "category" in kinds:
        say('Give every category as text, even 3 or true. Padding is ignored, "NA" and the like are missing')
        say("unless they were categories in training, and any other value counts as a new category.")
    if "date" in kinds:
        say("Count a date or time that has no time zone as if it were in UTC.")
    if exported.holds_rows:
        say("The file holds training rows. Treat it as you would the table.", "yellow")
    say(
        "Keep numbers in double precision: one that has been rounded to float32 can cross a tree's threshold."
    )
