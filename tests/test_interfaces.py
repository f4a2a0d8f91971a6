"""The benchmark of every interface leaves none out."""

import importlib
import inspect
import time
from pathlib import Path

import pytest

import foldwise as fw
from foldwise.cli import app


@pytest.fixture
def interfaces(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("interfaces")


def public_names():
    names = {*fw.__all__, *(f"foldwise {each.callback.__name__}" for each in app.registered_commands)}
    for owner in fw.Model, fw.Explainer:
        members = inspect.getmembers(
            owner, lambda each: inspect.isfunction(each) or isinstance(each, property)
        )
        names |= {f"{owner.__name__}.{name}" for name, _ in members if not name.startswith("_")}
    return names | {
        f"information.{name}"
        for name, function in inspect.getmembers(fw.information, inspect.isfunction)
        if function.__module__ == fw.information.__name__ and not name.startswith("_")
    }


def test_every_public_name_and_command_has_an_entry_and_every_entry_is_public(interfaces):
    assert interfaces.covered() == public_names()


def test_a_peer_that_never_ends_is_stopped_and_shown_as_a_bound(interfaces):
    def endless():
        for _ in range(6000):
            time.sleep(0.01)

    peer = importlib.import_module("timed.measuring").timed(endless, limit=0.05) | {"name": "endless"}
    line = interfaces.line("quick", {"small": {"seconds": 0.01, "mb": 1, "peer": peer}})
    assert line.startswith("| `quick` | endless | 10 ms | > 5.0 |")
