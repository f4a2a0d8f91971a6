"""Supervised learning on tables: the best model the time allows, and an honest estimate of it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise import information as information
    from foldwise.data.reading import read_table as read_table
    from foldwise.data.task import Task as Task
    from foldwise.errors import FoldwiseError as FoldwiseError
    from foldwise.estimators import AutoClassifier as AutoClassifier
    from foldwise.estimators import AutoRegressor as AutoRegressor
    from foldwise.explain.explainer import Explainer as Explainer
    from foldwise.forms.convert import convert as convert
    from foldwise.learners.gram import gram as gram
    from foldwise.learners.registry import learner as learner
    from foldwise.metrics.custom import custom_measure as custom_measure
    from foldwise.model.folder import load as load
    from foldwise.model.many import ManyTargets as ManyTargets
    from foldwise.model.model import Model as Model
    from foldwise.spaces.dimensions import Choice as Choice
    from foldwise.spaces.dimensions import Integer as Integer
    from foldwise.spaces.dimensions import Real as Real
    from foldwise.spaces.dimensions import When as When
    from foldwise.workflows.assess import assess as assess
    from foldwise.workflows.benchmark import benchmark as benchmark
    from foldwise.workflows.compare import compare as compare
    from foldwise.workflows.evaluate import evaluate as evaluate
    from foldwise.workflows.export import export_onnx as export_onnx
    from foldwise.workflows.fit import fit as fit
    from foldwise.workflows.stream import stream as stream
    from foldwise.workflows.tune import tune as tune
    from foldwise.workflows.windows import normalise_rows as normalise_rows
    from foldwise.workflows.windows import windows as windows

# Each name is imported when it is first used, so that a command loads only what it needs.
_HOMES = {
    "AutoClassifier": "estimators",
    "AutoRegressor": "estimators",
    "Choice": "spaces.dimensions",
    "Explainer": "explain.explainer",
    "FoldwiseError": "errors",
    "Integer": "spaces.dimensions",
    "ManyTargets": "model.many",
    "Model": "model.model",
    "Real": "spaces.dimensions",
    "Task": "data.task",
    "When": "spaces.dimensions",
    "assess": "workflows.assess",
    "benchmark": "workflows.benchmark",
    "compare": "workflows.compare",
    "convert": "forms.convert",
    "custom_measure": "metrics.custom",
    "evaluate": "workflows.evaluate",
    "export_onnx": "workflows.export",
    "fit": "workflows.fit",
    "gram": "learners.gram",
    "learner": "learners.registry",
    "load": "model.folder",
    "normalise_rows": "workflows.windows",
    "read_table": "data.reading",
    "stream": "workflows.stream",
    "tune": "workflows.tune",
    "windows": "workflows.windows",
}
__all__ = [*_HOMES, "information"]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "information":
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
