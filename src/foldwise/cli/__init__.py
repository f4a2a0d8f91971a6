"""The command line. Its modules import the rest of foldwise inside their commands, which keeps --help quick."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from foldwise.cli.demo import demo
from foldwise.cli.evaluate import evaluate
from foldwise.cli.fit import fit
from foldwise.cli.predict import predict
from foldwise.errors import FoldwiseError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, predict, evaluate, demo):
    app.command()(command)
for name in ("assess", "explain", "benchmark", "compare"):
    if find_spec(f"{__name__}.{name}"):
        app.command()(getattr(import_module(f"{__name__}.{name}"), name))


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
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="foldwise")
    except FoldwiseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        if workers := sys.modules.get("foldwise.trials.workers"):
            workers.dismiss_workers()
