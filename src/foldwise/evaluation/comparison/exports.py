"""A verdict's tables as Markdown, LaTeX and CSV. Names from the user are never read as markup."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from foldwise.archive import replacing
from foldwise.charts.files import save_charts
from foldwise.data.writing import write_chunks
from foldwise.errors import FoldwiseError, suggest

if TYPE_CHECKING:
    from foldwise.evaluation.comparison.verdict import Scores, Verdict

TABLES = ("scores", "learners", "pairs")
FILES = (
    *(f"verdict{end}" for end in (".md", ".tex", ".png", ".pdf")),
    *(f"verdict-{table}{end}" for table in TABLES for end in (".csv", ".tex")),
)
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


@dataclass(frozen=True)
class Grid:
    """Cells as text. The first `labels` columns hold names, and `best` the cells to set in bold."""

    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    best: frozenset[tuple[int, int]] = frozenset()


def grid_of(verdict: "Verdict", table: str) -> Grid:
    if table not in TABLES:
        raise FoldwiseError(f"a verdict has no table {table!r}. {suggest(table, TABLES)}")
    if table == "scores":
        grid = score_grid(verdict.scores)
        if len(verdict.ranks) > 1:
            means = [f"{mean:.2f}" for mean in verdict.ranks.mean(axis=0)]
            grid.rows.append(["mean rank", *[""] * (grid.labels - 1), *means])
        return grid
    columns = _columns(verdict, table)
    rows = [[_cell(value) for value in row] for row in zip(*columns.values(), strict=True)]
    return Grid([name.replace("_", " ") for name in columns], rows, 2 if table == "pairs" else 1)


def score_grid(scores: "Scores") -> Grid:
    """The scores of one data set share their decimals, with four significant digits for the largest."""
    shared = len(scores.datasets) > 1 and len(set(scores.metrics)) == 1 and scores.metrics[0]
    labels = [scores.datasets, *[scores.metrics] * (any(scores.metrics) and not shared)]
    rows, best = [], set()
    for row, (values, merits) in enumerate(zip(scores.values, scores.merits, strict=True)):
        largest = np.abs(np.nan_to_num(values)).max() or 1.0
        style = f".{max(0, 3 - math.floor(math.log10(largest)))}f" if 1e-5 < largest < 1e12 else ".4g"
        cells = ["failed" if np.isnan(value) else f"{value:{style}}" for value in values]
        rows.append([names[row] for names in labels] + cells)
        best |= {
            (row, len(labels) + int(at))
            for at in np.flatnonzero((merits == merits.max()) & ~np.isnan(values))
        }
    header = ["data set" + f" ({shared})" * bool(shared), "metric"][: len(labels)] + list(scores.learners)
    return Grid(header, rows, len(labels), frozenset(best))


def as_markdown(grid: Grid) -> str:
    rule = ["---" if at < grid.labels else "--:" for at in range(len(grid.header))]
    header, *rows = _marked(grid, markdown_text, "**{}**")
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(grid: Grid) -> str:
    header, *rows = (" & ".join(row) + r" \\" for row in _marked(grid, latex_text, r"\textbf{{{}}}"))
    opening = rf"\begin{{tabular}}{{{'l' * grid.labels}{'r' * (len(grid.header) - grid.labels)}}}"
    return "\n".join([opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"])


def markdown_text(text: str) -> str:
    inline = re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", _one_line(text))
    # A conclusion may begin with a learner's name, where these would open a heading or a list.
    return re.sub(r"^(\d*)([#+.)-])(?=[\s#])", r"\1\\\2", inline)


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(str.maketrans(_LATEX)))


def written(verdict: "Verdict", language: str, table: str | None = None) -> str:
    """One table in "markdown" or "latex", or else the conclusion and its notes with all three."""
    text, tabulate = (latex_text, as_latex) if language == "latex" else (markdown_text, as_markdown)
    if table is not None:
        return tabulate(grid_of(verdict, table))
    words = [verdict.sentence, f"Why the {verdict.test}: {verdict.reason}", *verdict.notes]
    return "\n".join([*(f"{text(w)}\n" for w in words), *(tabulate(grid_of(verdict, t)) for t in TABLES)])


def save_verdict(verdict: "Verdict", folder: Path) -> list[Path]:
    import vl_convert

    chart = verdict.plot()
    save_charts({"verdict": chart}, folder)
    for name, content in {
        "verdict.md": written(verdict, "markdown").encode(),
        "verdict.tex": written(verdict, "latex").encode(),
        "verdict.pdf": vl_convert.vegalite_to_pdf(chart.to_dict(validate=False)),
        **{f"verdict-{table}.tex": written(verdict, "latex", table).encode() for table in TABLES},
    }.items():
        with replacing(folder / name) as file:
            file.write(content)
    for table in TABLES:
        write_chunks([pa.table(_columns(verdict, table))], folder / f"verdict-{table}.csv")
    return [folder / name for name in FILES]


def _columns(verdict: "Verdict", table: str) -> dict[str, Any]:
    if table == "learners":
        return dict(verdict.columns())
    if table == "pairs":
        rows = [pair.row() for pair in verdict.comparisons]
        return {name: [row[name] for row in rows] for name in rows[0]}
    scores, (sets, learners) = verdict.scores, verdict.ranks.shape
    return {
        "dataset": np.repeat(scores.datasets, learners),
        "learner": np.tile(scores.learners, sets),
        "score": scores.values.ravel(),
        "rank": verdict.ranks.ravel(),
    }


def _marked(grid: Grid, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [
            bold.format(escape(cell)) if (row, at) in grid.best else escape(cell)
            for at, cell in enumerate(cells)
        ]
        for row, cells in enumerate([grid.header, *grid.rows], start=-1)
    ]


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "not shown"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:#.4g}".rstrip(".")
    return str(value)


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()
