"""How commands print. Users' text is never read as markup or as terminal commands."""

import json
import math
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from foldwise.terminal import inert

if TYPE_CHECKING:
    from foldwise.data.findings import Finding
    from foldwise.metrics.estimate import Estimate


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, default=str))


def say(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    _console(stderr).print(inert(text), style=style, soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int] = ()) -> None:
    """An indented table, with the columns at the places in `right` aligned to the right."""
    table = Table(box=None, pad_edge=False, show_header=any(header), header_style="dim")
    for place, name in enumerate(header):
        table.add_column(inert(name), justify="right" if place in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(inert, row))
    _console().print(Padding(table, (0, 0, 0, 2), expand=False))


def print_findings(findings: Iterable["Finding"], stderr: bool = False) -> None:
    for finding in findings:
        style = "bold red" if finding.urgent else "yellow"
        say(f"{finding.code}: {finding.message} {finding.remedy}".strip(), style, stderr)


def shell_word(word: object) -> str:
    """Quoted for a command to paste. Windows' own shell knows no single quotes."""
    return subprocess.list2cmdline([str(word)]) if sys.platform == "win32" else shlex.quote(str(word))


def number(value: float | None) -> str:
    """Four significant digits, without an exponent at everyday sizes."""
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"


def interval(estimate: "Estimate") -> str:
    return f"{number(estimate.low)} to {number(estimate.high)}"


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console
