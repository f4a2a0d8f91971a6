"""Parts into HTML."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from foldwise.archive import replacing
from foldwise.data.writing import refuse_overwrite
from foldwise.errors import FoldwiseError
from foldwise.report.bundle import bundle, get_ready
from foldwise.report.parts import Block, Page
from foldwise.report.specs import packed

_TEMPLATES = Path(__file__).with_name("templates")


def destination(path: str | os.PathLike[str], *inputs: object) -> Path:
    """Where a page may go. It replaces an earlier page, and no other kind of file."""
    out = Path(path).expanduser()
    if out.is_dir():
        raise FoldwiseError(f"{out} is a folder. Name a file for the report, such as {out / 'report.html'}.")
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise FoldwiseError(f"{out} is not a page, and would be overwritten. Name a file that ends in .html.")
    refuse_overwrite(out, *inputs)
    return out


def write(page: Page, path: str | os.PathLike[str]) -> Path:
    out = destination(path)
    text = html(page)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FoldwiseError(
            f"could not make the folder {out.parent}: {error.strerror}. Name another."
        ) from error
    with replacing(out) as file:
        file.write(text.encode(errors="replace"))
    return out


def html(page: Page) -> str:
    get_ready()
    charts: list[dict[str, Any]] = []
    body = _render("body.html", page=page, charts=charts)
    script = bundle() if charts else ""
    return _render("page.html", page=page, body=body, charts=charts, bundle=script)


def fragment(title: str, blocks: Sequence[Block]) -> str:
    """Parts that need no script, with styles that reach nothing around them."""
    return _render("notebook.html", title=title, blocks=blocks)


def _side_by_side(blocks: Sequence[Block]) -> Iterator[tuple[Block, bool]]:
    """Narrow parts go two to a line, and one that is left over takes the whole line."""
    for wide, run in itertools.groupby(blocks, lambda block: getattr(block, "wide", True)):
        alike = list(run)
        yield from ((block, not wide and at < len(alike) // 2 * 2) for at, block in enumerate(alike))


def _render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(ids=itertools.count(), **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {
        "kind": lambda part: type(part).__name__,
        "side_by_side": _side_by_side,
        "packed": packed,
        "asdict": asdict,
        "next": next,
        "asset": lambda name: (_TEMPLATES / name).read_text(encoding="utf-8"),
    }
    return environment
