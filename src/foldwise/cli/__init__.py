"""The command line. Its modules import the rest of foldwise inside their commands, which keeps --help quick."""

import sys
from typing import Annotated

import typer

import foldwise
from foldwise.cli.demo import demo
from foldwise.cli.evaluate import evaluate
from foldwise.cli.fit import fit
from foldwise.cli.predict import predict

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, predict, evaluate, demo):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"foldwise {foldwise.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Supervised learning on tables: the best model the time allows, and an honest estimate of it."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="foldwise")
    except Exception as error:
        if not isinstance(error, foldwise.FoldwiseError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        if workers := sys.modules.get("foldwise.trials.workers"):
            workers.dismiss_workers()
