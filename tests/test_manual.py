"""Run the examples of the README and the manual, page by page, as a reader who did the tutorial would.

The one liberty taken is that a search on the clock is cut to its first candidate.
"""

import ast
import doctest
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import pytest
from typer.main import get_command

import foldwise as fw
from foldwise.cli import app
from foldwise.workflows.plan import Plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"(?ms)^(?:<!-- (file|not run): ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$")
COMMAND = get_command(app)


@dataclass
class Block:
    """A `mark` says that it is a file, or that it is not run, and its `note` which file or why not."""

    mark: str
    note: str
    language: str
    text: str

    @property
    def lines(self):
        return [line for line in self.text.replace("\\\n", " ").splitlines() if line.strip()]

    @property
    def is_example(self):
        """Commands that reproduce figures take minutes, and are checked as those in the prose are."""
        return self.language not in ("text", "math") and not self.text.startswith("python benchmarks/")


def blocks(page):
    return [Block(*found) for found in FENCE.findall(page.read_text(encoding="utf-8"))]


def examples(page):
    return [block for block in blocks(page) if block.is_example]


def shorten(patch):
    check = Plan.__post_init__

    def one_candidate(plan):
        vars(plan).update(budget=None, trials=plan.trials or 1)
        check(plan)

    patch.setattr(Plan, "__post_init__", one_candidate)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The example files, and the tutorial's run folder."""
    folder = tmp_path_factory.mktemp("examples")
    runpy.run_path(str(ROOT / "docs/example_files.py"))["write"](folder)
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        shorten(patch)
        shell("foldwise fit churn.csv --target churn --out run")
    return folder


def shell(line):
    """A plain command of foldwise runs in this process, which saves starting Python and its workers."""
    edited = Path("src").resolve()
    if line.startswith("foldwise ") and not re.search(r"[|&<>]", line) and not edited.exists():
        words = [found for word in shlex.split(line, comments=True)[1:] for found in expanded(word)]
        assert not COMMAND.main(words, "foldwise", standalone_mode=False), line
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "PYTHONPATH": str(edited)}
        subprocess.run(["bash", "-o", "pipefail", "-c", line], env=environment, check=True)


def expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def write(block):
    """A file of the package goes into a copy of it, which the page's later commands use."""
    path, text = Path(block.note), block.text
    if path.parts[0] == "src" and not Path("src").exists():
        half_written = shutil.ignore_patterns("*.tmp.*", "*.pyc.*")  # by tests that run beside this one
        shutil.copytree(Path(fw.__file__).parent, "src/foldwise", ignore=half_written)
    if block.language == "diff":
        old, new = (re.sub(rf"(?m)^(\{sign}.*\n|.)", "", text) for sign in "+-")
        assert old in path.read_text(encoding="utf-8")
        text = path.read_text(encoding="utf-8").replace(old, new)
    path.write_text(text, encoding="utf-8")


def named(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [each for each in PAGES if examples(each)], ids=named)
def test_the_examples_run(page, files, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "examples"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shorten(monkeypatch)
    names = {"fw": fw, "__name__": "__main__"}
    for block in examples(page):
        if block.mark == "file":
            write(block)
        elif not block.mark:
            assert not re.search(r"://|pip install", block.text), "this needs a network, so mark it not run"
            assert block.language in ("sh", "python"), f"say what this block is:\n{block.text}"
            if block.language == "python":
                exec(compile(block.text, named(page), "exec"), names)
            for line in block.lines if block.language == "sh" else ():
                shell(line)
    # A search or a benchmark goes on past a learner that fails, and only says so.
    assert not re.search(r".*\bfailed\b.*", capfd.readouterr().out)


def test_the_examples_of_the_python_reference_give_what_they_show(monkeypatch):
    shorten(monkeypatch)
    runner = doctest.DocTestRunner()
    for name in fw.__all__:
        for example in doctest.DocTestFinder().find(getattr(fw, name), name):
            runner.run(example)
    assert runner.tries > 20 and not runner.failures


def options_of(*commands):
    return {
        name for each in commands for option in each.params for name in option.opts + option.secondary_opts
    }


def options_in(script):
    return set(re.findall(r"--[\w-]+", (ROOT / script).read_text(encoding="utf-8")))


def unknown_options(line, scripts=()):
    """Those that do not exist. One that stands alone may belong to any command, or to one of the scripts."""
    given = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", line)) - {"--help"}
    if script := re.match(r"(?:python )?(benchmarks/\S+\.py)", line):
        return given - options_in(script[1])
    if command := re.match(r"(?:.*\| )?foldwise ([a-z]+)", line):
        return given - options_of(COMMAND.commands[command[1]])
    if (first := line.split(" ")[0]) in COMMAND.commands:
        return given - options_of(COMMAND.commands[first])
    anywhere = options_of(*COMMAND.commands.values()).union(*map(options_in, scripts))
    return given - anywhere if line.startswith("--") else set()


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_what_is_not_run_names_only_options_and_functions_that_exist(page):
    text = page.read_text(encoding="utf-8")
    lines = re.findall(r"`([^`]+)`", FENCE.sub("", text).replace("\n", " "))
    lines += [line for block in blocks(page) if block.language != "python" for line in block.lines]
    scripts = set(re.findall(r"benchmarks/\w+\.py", text))
    assert not {line: wrong for line in lines if (wrong := unknown_options(line, scripts))}
    assert set(re.findall(r"\bfw\.(\w+)", text)) <= set(fw.__all__)
    for block in (each for each in blocks(page) if each.language == "python" and each.mark == "not run"):
        for call in (node for node in ast.walk(ast.parse(block.text)) if isinstance(node, ast.Call)):
            if (path := ast.unparse(call.func).split("."))[0] == "fw":
                function = reduce(getattr, path[1:], fw)
                inspect.signature(function).bind(*call.args, **{each.arg: each for each in call.keywords})


def test_a_wrong_option_would_be_noticed():
    lines = ["foldwise predict run new.csv --budget 5", "python benchmarks/race.py --nope", "--nope N"]
    assert list(map(unknown_options, lines)) == [{"--budget"}, {"--nope"}, {"--nope"}]


def test_few_examples_are_left_out():
    marks = [block.mark for page in PAGES for block in examples(page)]
    assert marks.count("not run") < 0.2 * len(marks)
