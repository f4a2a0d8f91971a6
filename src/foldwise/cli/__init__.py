"""The command line.

Its modules import the rest of foldwise inside their commands, which keeps --help quick.
"""

import gc
import sys
from typing import Annotated

import typer

from foldwise.cli.assess import assess
from foldwise.cli.benchmark import benchmark
from foldwise.cli.compare import compare
from foldwise.cli.demo import demo
from foldwise.cli.describe import describe
from foldwise.cli.evaluate import evaluate
from foldwise.cli.explain import explain
from foldwise.cli.export import export
from foldwise.cli.fit import fit
from foldwise.cli.learners import learners
from foldwise.cli.predict import predict
from foldwise.cli.report import report
from foldwise.cli.stream import stream
from foldwise.cli.windows import windows
from foldwise.errors import FoldwiseError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    fit,
    predict,
    evaluate,
    explain,
    report,
    describe,
    export,
    assess,
    benchmark,
    compare,
    stream,
    learners,
    windows,
    demo,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"foldwise {version('foldwise')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Supervised learning on tables: the best model the time allows, and an honest estimate of it."""


def main() -> None:
    gc.set_threshold(50_000)  # loading libraries makes many objects and no garbage
    for output in (sys.stdout, sys.stderr):
        output.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="foldwise")
    except FoldwiseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        if workers := sys.modules.get("foldwise.trials.workers"):
            workers.dismiss_workers()
        gc.freeze()  # or leaving would walk them all once more
