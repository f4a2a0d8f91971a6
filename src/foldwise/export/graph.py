"""An ONNX graph that is built by writing arithmetic, and that computes nothing twice."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from foldwise.arrays import Array

_ML = "ai.onnx.ml"
# The oldest with RegexFullMatch and with trees in double precision.
_OPSETS = {"": 21, _ML: 5}
_IR_VERSION = 10


def _binary(operator: str, dtype: Any = None, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(value: "Value", other: Any) -> "Value":
        pair = (value.like(other), value) if swapped else (value, value.like(other))
        return value.graph.op(operator, *pair, dtype=dtype)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. A number or an array that meets it becomes a constant of the same type."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    __array_ufunc__ = None
    __add__, __radd__ = _binary("Add"), _binary("Add", swapped=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", swapped=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", swapped=True)
    __lt__, __le__ = _binary("Less", bool), _binary("LessOrEqual", bool)
    __gt__, __ge__ = _binary("Greater", bool), _binary("GreaterOrEqual", bool)
    __and__, equals = _binary("And"), _binary("Equal", bool)

    def __floordiv__(self, other: Any) -> "Value":
        return (self / other).op("Floor")

    def __mod__(self, other: Any) -> "Value":
        return self - (self // other) * other

    def __getitem__(self, places: Any) -> "Value":
        """Along the first axis."""
        return self.op("Gather", places if isinstance(places, Value) else np.asarray(places, np.int64))

    def op(self, operator: str, /, *others: Any, dtype: Any = None, **attributes: Any) -> "Value":
        return self.graph.op(operator, self, *others, dtype=dtype, **attributes)

    def like(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(np.asarray(other, self.dtype))

    def cast(self, dtype: Any) -> "Value":
        return self if self.dtype == dtype else self.op("Cast", dtype=dtype, to=_element(np.dtype(dtype)))

    def clip(self, low: float, high: float) -> "Value":
        """Not for missing values: runtimes differ in what Clip makes of NaN."""
        return self.op("Clip", self.like(low), self.like(high))

    def unless(self, condition: "Value", instead: Any) -> "Value":
        return self.graph.op("Where", condition, self.like(instead), self, dtype=self.dtype)

    def provided(self, condition: "Value", otherwise: Any) -> "Value":
        return self.graph.op("Where", condition, self, self.like(otherwise), dtype=self.dtype)

    def sum(self, axis: int = 0, keep: bool = True) -> "Value":
        return self.op("ReduceSum", [axis], keepdims=int(keep))

    def reshape(self, *shape: int) -> "Value":
        return self.op("Reshape", shape)

    def transpose(self, *order: int) -> "Value":
        return self.op("Transpose", perm=order or (1, 0))

    def argmax(self) -> "Value":
        """For each row of the table, the first place with the largest value."""
        return self.op("ArgMax", dtype=np.int64, axis=0, keepdims=0)

    def missing(self) -> "Value":
        return self.op("IsNaN", dtype=bool)

    def repeated(self, numbers: Any) -> "Value":
        """The same numbers for each row of the table."""
        return self.like(upright(numbers)).op("Expand", self.op("Shape", dtype=np.int64, start=1))


def upright(numbers: Any) -> Array:
    """One number for each line of a matrix."""
    return np.reshape(numbers, (-1, 1))


def joined(parts: Sequence[Value], axis: int = 0) -> Value:
    return parts[0] if len(parts) == 1 else parts[0].op("Concat", *parts[1:], axis=axis)


def total(parts: Sequence[Value]) -> Value:
    return sum(parts[1:], parts[0])


class Graph:
    """`reserved` holds the names of its inputs and outputs, which no inner value may take."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        taken = set(reserved)
        self._names = (name for number in count() if (name := f"_{number}") not in taken)
        self._nodes: list[onnx.NodeProto] = []
        self._made: dict[bytes, list[str]] = {}
        self._constants: dict[bytes, onnx.TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: Any, shape: Sequence[int | str], about: str = "") -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, _element(np.dtype(dtype)), shape, about))
        return Value(self, name, np.dtype(dtype))

    def output(self, name: str, value: Value, shape: Sequence[int | str], about: str = "") -> None:
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element(value.dtype), shape, about))

    def constant(self, array: Any) -> Value:
        tensor = numpy_helper.from_array(array := np.asarray(array))
        if (key := _digest(tensor)) not in self._constants:
            tensor.name = next(self._names)
            self._constants[key] = tensor
        return Value(self, self._constants[key].name, array.dtype)

    def op(self, operator: str, /, *inputs: Any, dtype: Any = None, **attributes: Any) -> Value:
        """The result has the type of the first input, unless `dtype` gives another."""
        values = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
        return self.several(operator, values, [values[0].dtype if dtype is None else dtype], **attributes)[0]

    def several(
        self, operator: str, inputs: Sequence[Value], dtypes: Sequence[Any], /, **attributes: Any
    ) -> list[Value]:
        """An operator with an output for each of `dtypes`."""
        domain = _ML if operator in ("LabelEncoder", "TreeEnsemble") else None
        node = helper.make_node(operator, [value.name for value in inputs], [], domain=domain)
        node.attribute.extend(_attribute(*pair) for pair in attributes.items())
        if (key := _digest(node)) not in self._made:
            self._made[key] = [next(self._names) for _ in dtypes]
            node.output.extend(self._made[key])
            self._nodes.append(node)
        return [
            Value(self, name, np.dtype(dtype)) for name, dtype in zip(self._made[key], dtypes, strict=True)
        ]

    def when(self, condition: Value, then: Callable[[], Value], otherwise: Value) -> Value:
        """What `then` builds is run only if the condition holds."""
        branches = {"then_branch": self._branch(then), "else_branch": self._branch(lambda: otherwise)}
        return self.op("If", condition, dtype=otherwise.dtype, **branches)

    def _branch(self, build: Callable[[], Value]) -> onnx.GraphProto:
        outer = self._nodes, self._made
        self._nodes, self._made = [], dict(self._made)
        result = build().op("Identity")
        declared = helper.make_tensor_value_info(result.name, _element(result.dtype), None)
        branch = helper.make_graph(self._nodes, result.name, [], [declared])
        self._nodes, self._made = outer
        return branch

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        parts: list[Any] = [*self._nodes, *self._constants.values()]
        return sum(part.ByteSize() for part in parts)

    def model(self, **about: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "model", self._inputs, self._outputs, [*self._constants.values()]
        )
        opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="foldwise"
        )
        helper.set_model_props(model, about)
        return model


def _attribute(name: str, value: Any) -> onnx.AttributeProto:
    """An array of int64 or of booleans is a list, and any other array is a tensor."""
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    if value.dtype in (np.int64, bool):
        return onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS, ints=value.astype(int).tolist())
    return helper.make_attribute(name, numpy_helper.from_array(value))


def _element(dtype: np.dtype[Any]) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))


def _digest(message: Any) -> bytes:
    return hashlib.sha256(message.SerializeToString()).digest()
