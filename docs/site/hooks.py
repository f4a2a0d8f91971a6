"""What MkDocs adds to the Markdown: the README as the home page, formulas, and the generated reference."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File
from pygments.formatters import HtmlFormatter

import foldwise
from foldwise.learners.registry import catalogue
from foldwise.metrics.registry import MEASURES
from foldwise.report.words import glossed
from foldwise.search.registry import find_strategy, strategy_names

README = Path(__file__).parents[2] / "README.md"


def on_files(files, config):
    home = README.read_text(encoding="utf-8").replace("](docs/", "](")
    colours = HtmlFormatter().get_style_defs(".codehilite")
    files.append(File.generated(config, "index.md", content=home))
    files.append(File.generated(config, "site/code.css", content=colours))


def on_page_markdown(markdown, **_):
    markdown = re.sub(r"<!-- generated: (\w+) -->", lambda found: SECTIONS[found[1]](), markdown)
    return re.sub(r"(?ms)^```math\n(.*?)^```$", lambda found: formula(found[1]), markdown)


def formula(latex):
    """As MathML, which a browser draws with no script."""
    return f'<div class="formula">{convert(latex, display="block")}</div>'


def commands():
    typer = [sys.executable, "-m", "typer", "foldwise.cli", "utils", "docs", "--name", "foldwise"]
    text = subprocess.run(typer, capture_output=True, check=True, encoding="utf-8").stdout
    return re.sub(r"\* `[^`]*--help`.*\n", "", text[text.index("## ") :])


def python():
    public = {name: getattr(foldwise, name) for name in sorted(foldwise.__all__, key=str.lower)}
    return "\n\n".join(entry(f"fw.{name}", each) for name, each in public.items())


def entry(name, thing, level=2):
    """A heading, the signature and the docstring, and then the same for each member."""
    parts = [f"{'#' * level} `{name}`"]
    if callable(thing) and thing not in (foldwise.Model, foldwise.ManyTargets, foldwise.FoldwiseError):
        parts.append(f"```python\n{signature(name, thing)}\n```")
    text = inspect.getdoc(thing) or ""
    parts.append(re.sub(r"(?m)^>>> .*(\n.+)*", lambda found: f"```pycon\n{found[0]}\n```", text))
    return "\n\n".join(parts + [entry(f"{name}.{key}", each, 3) for key, each in members(thing)])


def members(thing):
    """The functions of a module, or the methods and properties of a class, that foldwise documents."""
    owners = [thing] if inspect.ismodule(thing) else getattr(thing, "__mro__", ())[::-1]
    found = {key: each for owner in owners for key, each in vars(owner).items() if not key.startswith("_")}
    for key, each in found.items():
        function = each.fget if isinstance(each, property) else each
        home = thing.__name__ if inspect.ismodule(thing) else "foldwise"
        if inspect.isfunction(function) and function.__module__.startswith(home) and function.__doc__:
            yield key, each


def signature(name, function):
    """Without types, which say little where a table may be anything."""
    given = inspect.signature(function).parameters.values()
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in given if each.name != "self"])
    line = name.rpartition(".")[2] + str(plain)
    return "\n".join(re.findall(r".{1,95}(?:,|$)", line)).replace("\n ", "\n    ")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(' '.join(str(cell).split()) for cell in line)} |" for line in lines)


def learners():
    parts = []
    for each in (learner.to_dict() for learner in catalogue().values()):
        default = " It is in the default search." * each["automatic"]
        parts.append(f"### `{each['name']}`\n\n{each['about']}. For {' and '.join(each['tasks'])}.{default}")
        rows = [
            (f"`{name}`", shown(about["default"]), ", ".join(about["choices"]), about["searched"] or "")
            for name, about in each["settings"].items()
        ]
        parts += [table(["Setting", "Default", "Choices", "Searched over"], rows)] * bool(rows)
    return "\n\n".join(parts)


def shown(default):
    return "chosen along a path" if default is None else str(default).lower()


def measures():
    rows = [
        (f"`{name}`", "higher" if each.higher_is_better else "lower", each.needs, each.inner.name)
        for name, each in MEASURES.items()
    ]
    rows = [(*row, glossed(name)[1]) for row, name in zip(rows, MEASURES, strict=True)]
    return table(["Name", "Better", "Uses", "Training loss", "In the report's words"], rows)


def strategies():
    found = {name: find_strategy(name) for name in strategy_names()}
    rows = [(f"`{name}`", opening(inspect.getmodule(each)), opening(each)) for name, each in found.items()]
    return table(["Name", "Method", "How it proposes"], rows)


def opening(thing):
    return inspect.getdoc(thing).split("\n\n")[0]


SECTIONS = {each.__name__: each for each in (commands, python, learners, measures, strategies)}
