"""foldwise report"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_json, say

Report = Annotated[Path | None, Option(help="Also write a page that opens offline.", metavar="FILE")]


def report(
    run: o.RunFolder,
    out: Annotated[
        Path | None, Option(help="The page to write; report.html in the run by default.", metavar="FILE")
    ] = None,
    target: Annotated[
        str | None, Option(help="Only this target, if the model has several.", metavar="COL")
    ] = None,
    json: o.Json = False,
) -> None:
    """Draw a run's report again. It needs no table."""
    from foldwise.report.bundle import get_ready

    get_ready()  # first, so that the charts' script is built beside the imports
    from foldwise.errors import FoldwiseError
    from foldwise.model.folder import REPORT, load
    from foldwise.model.many import one_target

    if target is not None and out is None:
        raise FoldwiseError("a page of one target would replace the run's own. Name another with --out FILE.")
    out = out or run / REPORT
    check(out)
    model = load(run)
    path = (model if target is None else one_target(model, target)).report(out)
    print_json({"report": str(path)}) if json else say(f"Wrote {path}")


def check(path: Path | None, *inputs: object) -> None:
    """Refuse a bad place for a page before any work is done, and get ready to draw it meanwhile."""
    if path is not None:
        from foldwise.report.bundle import get_ready
        from foldwise.report.render import destination

        destination(path, *inputs)
        get_ready()


def written(path: Path) -> None:
    say(f"Report: {path}", stderr=True)


def save_plots(charts: Mapping[str, Any], folder: Path) -> None:
    from foldwise.charts.files import save_charts

    say(f"Saved {', '.join(path.name for path in save_charts(charts, folder))} in {folder}.", stderr=True)
