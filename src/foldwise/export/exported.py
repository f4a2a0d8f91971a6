"""The whole graph as a file, and what its inputs and outputs are."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import replacing
from foldwise.arrays import Array
from foldwise.data.findings import listed
from foldwise.data.schema import Schema
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.export import columns
from foldwise.export.answers import answers, models_in
from foldwise.export.combining import members_of
from foldwise.export.forms import holds_rows
from foldwise.export.graph import Graph, Value
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model

if TYPE_CHECKING:
    import pandas as pd

# Protocol Buffers, which ONNX is written in, stop at 2 GiB.
_MOST_BYTES = 2_100_000_000


@dataclass(frozen=True)
class Port:
    """An input or an output of the graph."""

    name: str
    type: str
    shape: tuple[int | str, ...]
    holds: str


@dataclass(frozen=True, repr=False)
class Exported:
    """An ONNX file of `size` bytes. `classes` gives the order of each target's probabilities."""

    path: Path
    size: int
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    classes: dict[str, list[Any]]
    holds_rows: bool
    schema: Schema

    def feed(self, rows: Any) -> dict[str, Array]:
        """Anything that `predict` takes, as the inputs that onnxruntime's `run` takes."""
        return columns.feed(self.schema, rows)

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        sides = {"input": self.inputs, "output": self.outputs}
        return pd.DataFrame([{"side": side} | asdict(port) for side in sides for port in sides[side]])

    def to_dict(self) -> dict[str, Any]:
        return {
            "onnx": str(self.path),
            "bytes": self.size,
            "inputs": [asdict(port) for port in self.inputs],
            "outputs": [asdict(port) for port in self.outputs],
            "classes": self.classes,
            "holds_rows": self.holds_rows,
        }

    def __repr__(self) -> str:
        return f"Exported({str(self.path)!r}, {self.size:,} bytes, {listed([p.name for p in self.outputs])})"


def write(model: Model | ManyTargets, path: Path, with_rows: bool) -> Exported:
    members = [member for each in models_in(model) for member in members_of(each.ensemble)]
    holders = list(dict.fromkeys(member.candidate for member in members if holds_rows(member.fitted.form)))
    if holders and not with_rows:
        raise FoldwiseError(
            f"this model keeps training rows in {listed(holders)}, and anyone with the file could read them. "
            "Add --with-rows to export them, or fit again with other --learners."
        )
    schema, graph = model.schema, Graph(model.schema.names)
    found, outputs = answers(model, columns.encoded(graph, schema)), list[Port]()

    def give(name: str, value: Value, shape: tuple[int | str, ...], holds: str) -> None:
        while name in (*schema.names, *(port.name for port in outputs)):
            name += "_"
        graph.output(name, value, shape, holds)
        outputs.append(Port(name, _type(value.dtype), shape, holds))

    for answer in found:
        target = answer.target
        prefix, classes = f"{target.name}_" if isinstance(model, ManyTargets) else "", target.classes
        value = (
            answer.values[0]
            if answer.decisions is None
            else graph.constant(_labels(target))[answer.decisions]
        )
        give(f"{prefix}prediction", value, ("rows",), f"The predicted {target.name!r}")
        if classes:
            order = f"Of {listed(_labels(target).tolist())}, in that order"
            give(f"{prefix}probabilities", answer.values.transpose(), ("rows", len(classes)), order)
    if graph.size > _MOST_BYTES:
        raise FoldwiseError(
            f"this model takes {graph.size / 1e9:.1f} GB, and an ONNX file holds 2. Fit again with --refit."
        )
    orders = {each.target.name: _labels(each.target).tolist() for each in found if each.target.classes}
    content = graph.model(classes=json.dumps(orders, ensure_ascii=False)).SerializeToString()
    with replacing(path) as file:
        file.write(content)
    inputs = [
        Port(c.name, _type(columns.dtype_of(c)), ("rows",), columns.expected(c)) for c in schema.columns
    ]
    return Exported(path, len(content), tuple(inputs), tuple(outputs), orders, bool(holders), schema)


def _labels(target: Target) -> Array:
    """As booleans, int64 or doubles, and as text where none of those can hold them."""
    labels = np.array(target.labels.tolist())
    return labels if labels.dtype in (bool, np.int64, float) else target.labels.astype(str).astype(object)


def _type(dtype: np.dtype[Any]) -> str:
    return {"O": "string", "f": "double"}.get(dtype.kind, dtype.name)
