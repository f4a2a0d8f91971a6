from importlib import import_module
from inspect import signature

import pytest

import foldwise as fw
from foldwise.cli.options import ABOUT_TABLE
from foldwise.workflows.plan import Plan

OUTPUTS = {"json", "plots", "report", "out"}


def options_of(command):
    return set(signature(getattr(import_module(f"foldwise.cli.{command}"), command)).parameters) - OUTPUTS


@pytest.mark.parametrize("command", ["fit", "assess", "evaluate", "stream", "windows"])
def test_an_option_has_the_same_name_in_python(command):
    known = set(signature(getattr(fw, command)).parameters)
    known |= set(ABOUT_TABLE) if "about_table" in known else set()
    assert options_of(command) - {"run"} <= known


@pytest.mark.parametrize(("command", "own"), [("fit", {"test", "chain"}), ("assess", {"ask"})])
def test_no_option_is_taken_and_then_dropped(command, own):
    passed_on = {"table", "target", "jobs", "cluster", *ABOUT_TABLE, *Plan.__dataclass_fields__}
    assert options_of(command) - passed_on == own
