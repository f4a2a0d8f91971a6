"""Explain a saved model on a table: as a whole, or for one row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.data.findings import Finding, counted
from foldwise.data.reading import Reading, Table, open_table
from foldwise.errors import FoldwiseError, check_choice
from foldwise.explain.explainer import Explainer
from foldwise.explain.fields import fields_of, find_fields
from foldwise.explain.probe import some_rows
from foldwise.explain.reasons import background_for
from foldwise.explain.setting import Unmeasurable
from foldwise.explain.shapley import shapley
from foldwise.explain.subject import of_model
from foldwise.model.effect import Effect
from foldwise.model.explanation import Importance
from foldwise.model.folder import load
from foldwise.model.many import one_target
from foldwise.model.model import Model
from foldwise.plain import picked, plain

EFFECTS = ("effects", "pdp", "ice", "ale")
METHODS = ("importance", *EFFECTS, "anova", "interactions", "surrogate", "boundary", "pimp", "shap", "lime")
_LEADING = 6
_ORDERS = 1200


@dataclass(frozen=True)
class Request:
    """The options of `foldwise explain`. `row` counts from 1."""

    methods: Sequence[str] = ()
    row: int | None = None
    columns: Sequence[str] = ()
    pair: tuple[str, str] | None = None
    label: str | None = None
    sample: int = 5000
    shuffling: dict[str, Any] = field(default_factory=dict)
    testing: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    target: str | None = None

    @property
    def wanted(self) -> list[str]:
        asked = [name.strip().lower() for names in self.methods for name in names.split(",")]
        for name in asked:
            check_choice("method", name, METHODS)
            if name in ("shap", "lime") and self.row is None:
                raise FoldwiseError(f"{name} explains one row. Say which with --row N.")
        if "boundary" in asked and self.pair is None:
            raise FoldwiseError("a boundary lies over two columns. Name them with --pair COL COL.")
        if "ice" in asked and self.pair and not self.columns and len(asked) == 1:
            raise FoldwiseError("ICE curves go along one column. For a pair, use pdp or ale.")
        if self.row is not None:
            asked = asked if {"shap", "lime"} & set(asked) else [*asked, "shap"]
        # An option of importance or of PIMP asks for that method.
        if (
            self.testing.get("permutations") is not None
            or self.testing.get("cluster") is not None
            or self.testing.get("null", "empirical") != "empirical"
        ):
            asked.append("pimp")
        asked = asked or (["effects"] if self.columns or self.pair else ["importance", "effects"])
        return [*asked, "importance"] if self.shuffling else asked


@dataclass(frozen=True, eq=False)
class Explained:
    """`results` goes by method. `row` describes the row that was asked about, if any."""

    results: dict[str, Any]
    row: dict[str, Any] | None
    findings: tuple[Finding, ...]

    def to_dict(self) -> dict[str, Any]:
        return (self.row or {}) | plain(self.results) | picked(self, "findings")

    def plots(self) -> dict[str, Any]:
        charts: dict[str, Any] = {}
        for name, part in self.results.items():
            if isinstance(part, dict):
                charts |= {
                    f"{name}-{at}-{key}": each.plot() for at, (key, each) in enumerate(part.items(), 1)
                }
            else:
                charts[name] = part.plot()
        return charts


def explain_file(run: Path, source: str, request: Request, reading: Reading) -> Explained:
    model, wanted = one_target(load(run), request.target), request.wanted
    table = open_table(source, reading)
    if request.sample < 2:
        raise FoldwiseError(f"--sample is a number of rows from 2 up, not {request.sample}.")
    findings = list(table.findings)
    some = table.take(some_rows(len(table), request.sample, np.random.default_rng(request.seed)))
    if len(some) < len(table) and wanted != ["shap"]:
        message = f"These figures come from a random {len(some):,} of the {len(table):,} rows."
        findings.append(
            Finding("sampled", (), message, {"rows": len(some)}, "A larger --sample takes in more.")
        )
    why = Explainer(model, some, label=request.label, seed=request.seed)
    results: dict[str, Any] = {}
    about = None if request.row is None else _about_row(model, table, request.row)
    pairs = None if request.pair is None else [request.pair]
    for name in (name for name in METHODS if name in wanted):
        if name == "importance":
            results[name] = _importance(model, why, some, request)
        elif name in EFFECTS:
            results[name] = _effects(model, why, name, request, results.get("importance"))
        elif name in ("anova", "interactions"):
            results[name] = getattr(why, name)(pairs)
        elif name == "surrogate":
            results[name] = why.surrogate()
        elif name == "boundary" and request.pair:
            results[name] = why.boundary(*request.pair)
        elif name == "pimp":
            _require_target(model, table, "PIMP")
            results[name] = why.pimp(**request.testing)
        elif about:
            results[name] = _for_row(
                model, some, table.take([about["row"] - 1]), name, request, about["prediction"]
            )
    return Explained(results, about, tuple(findings))


def _require_target(model: Model, table: Table, method: str) -> None:
    if not table.has(model.target.name):
        raise Unmeasurable(f"{method} needs outcomes, and {table.name} has no column {model.target.name!r}.")


def _importance(model: Model, why: Explainer, table: Table, request: Request) -> Importance:
    """Where these rows cannot show it, what `fit` measured stands in, unless something else was asked for."""
    options = dict(request.shuffling)
    together = {names: names.split(",") for names in options.pop("together", ())}
    try:
        _require_target(model, table, "importance")
        return why.importance(**options, columns=together or request.columns or None)
    except Unmeasurable as reason:
        stored = model.explanation and model.explanation.importance
        if not stored or request.shuffling:
            raise
        note = (
            f"This is what fit measured, because {str(reason).partition('. ')[0].rstrip('.')}. {stored.note}"
        )
        return replace(stored, note=note)


def _effects(
    model: Model, why: Explainer, method: str, request: Request, importance: Importance | None
) -> dict[str, Effect]:
    """Of the columns asked for, or else the leading ones."""
    fields, found = fields_of(model.schema), {}
    importance = importance or (model.explanation.importance if model.explanation else None)
    usable = dict.fromkeys(each.name for each in fields if each.kind != "text")
    leading = [name for name in (importance.names if importance else usable) if name in usable][:_LEADING]
    if columns := request.columns or ([] if request.pair else leading):
        found = why.effects("auto" if method == "effects" else method, columns=columns)
    if request.pair and method != "ice":
        names = " and ".join(each.name for each in find_fields(fields, request.pair))
        found[names] = (why.ale if method == "ale" else why.pdp)(request.pair)
    return found


def _about_row(model: Model, table: Table, row: int) -> dict[str, Any]:
    if not 1 <= row <= len(table):
        raise FoldwiseError(
            f"--row counts from 1, and {table.name} has {counted(len(table), 'row')}, so not {row}."
        )
    columns = model.columns(model.values(model.schema.encode(table.take([row - 1]), report=lambda _: None)))
    place = f"{table.place(row - 1)} of {table.name}"
    return {"row": row, "place": place} | {name: cells.tolist()[0] for name, cells in columns.items()}


def _for_row(model: Model, table: Table, row: Table, method: str, request: Request, predicted: Any) -> Any:
    """A classifier's row is explained by the probability of the class that it was given."""
    label = predicted if request.label is None and model.target.classes else request.label
    if method == "lime":
        return Explainer(model, table, label=label, seed=request.seed).lime(row)
    subject = of_model(model) if label is None else of_model(model).of_class(label)
    background = background_for(model, model.schema.encode(table, report=lambda _: None))
    X = model.schema.encode(row, report=lambda _: None)
    return shapley(subject, fields_of(model.schema), X, background, "prediction", _ORDERS, request.seed)
