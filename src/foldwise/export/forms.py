"""What each form predicts, from features of shape (inputs, rows) to answers of shape (outputs, rows)."""

from collections.abc import Callable
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.export.forest import forest
from foldwise.export.graph import Value, joined, total, upright
from foldwise.forms.committee import Committee
from foldwise.forms.convolution import Convolution
from foldwise.forms.expanded import Expanded, Products
from foldwise.forms.forest import Forest
from foldwise.forms.form import Form
from foldwise.forms.kernel import KernelSum
from foldwise.forms.linear import Linear
from foldwise.forms.neighbours import Neighbours
from foldwise.forms.network import Network

_TIE_PROBES = 2000


def predicted(form: Form, X: Value) -> Value:
    if type(form) not in _FORMS:
        raise FoldwiseError(f"ONNX cannot express the form {type(form).__name__}")
    return _FORMS[type(form)](form, X)


def holds_rows(form: Form) -> bool:
    if isinstance(form, Committee):
        return any(map(holds_rows, form.members))
    return isinstance(form, KernelSum | Neighbours)


def _linear(form: Linear, X: Value) -> Value:
    return form.weights.T @ X + upright(form.bias)


def _network(form: Network, X: Value) -> Value:
    return _dense(form, X.cast(form.parameters.dtype).transpose())


def _dense(form: Network, rows: Value) -> Value:
    """The rows come first here, since a runtime packs the weights on the right of a product once."""
    for place, (weights, bias) in enumerate(form.layers):
        rows = (_ACTIVATIONS[form.activation](rows) if place else rows).op("Gemm", weights, bias)
    return rows.transpose().cast(float)


def _convolution(form: Convolution, X: Value) -> Value:
    channels, height, width = form.shape
    signals = X.transpose().reshape(-1, channels, height * width)
    if form.normalises:
        # Taking out the first value makes the spread of a flat signal exactly zero.
        signals = signals - signals.op("Gather", [0], axis=2)
        signals = signals - signals.op("ReduceMean", [2])
        spread = (signals * signals).op("ReduceMean", [2]).op("Sqrt")
        signals = signals / spread.provided(spread > 0, 1)
    signals = ((signals - upright(form.centre)) / upright(form.spread)).clip(-30, 30)
    images = signals.cast(np.float32).reshape(-1, *form.shape)
    for layer in form.layers:
        tall, wide, *_ = layer.weights.shape
        weights, pads = (
            layer.weights.transpose(3, 2, 0, 1),
            (tall // 2, wide // 2, (tall - 1) // 2, (wide - 1) // 2),
        )
        images = images.op("Conv", images.like(weights), images.like(layer.bias), pads=pads).op("Relu")
        images = images.op("MaxPool", kernel_shape=layer.pool, strides=layer.pool)
    rows = images.transpose(0, 2, 3, 1).reshape(-1, form.head.inputs)
    return _dense(form.head, rows.cast(form.head.parameters.dtype))


def _kernel_sum(form: KernelSum, X: Value) -> Value:
    if not len(form.support):
        return X.repeated(form.bias)
    if form.degree is None:
        centre = form.support.mean(axis=0)
        support, X = form.support - centre, X - upright(centre)
        lengths = np.square(support).sum(axis=1, keepdims=True)
        left = form.gamma * np.hstack([2 * support, -np.ones_like(lengths), -lengths])
        similarities = (left @ joined([X, (X * X).sum(), X.repeated(1)])).clip(-200, 0).op("Exp")
    else:
        products = (form.gamma * form.support) @ X + form.shift
        similarities = reduce(mul, [products] * form.degree)
    return form.weights.T @ similarities + upright(form.bias)


def _neighbours(form: Neighbours, X: Value) -> Value:
    _refuse_ties(form)
    centre = form.rows.mean(axis=0)
    centred, rows = form.rows - centre, X.transpose() - centre
    stored = X.like(centred)
    # The largest x·s - |s|²/2 belongs to the nearest s. Of equal values, TopK takes the earliest.
    nearness = rows.op("Gemm", stored, np.square(centred).sum(axis=1) / -2, transB=1)
    _, places = X.graph.several("TopK", [nearness, X.graph.constant([form.k])], [float, np.int64])
    votes = X.like(form.weights)[places]
    if form.by_distance:
        gaps = stored[places] - rows.op("Unsqueeze", [1])
        votes = votes / (gaps * gaps).sum(axis=2, keep=False).op("Sqrt").clip(1e-100, np.inf)
    shares = (votes / votes.sum(axis=1)).op("Unsqueeze", [2])
    return (shares * X.like(form.values)[places]).sum(axis=1, keep=False).transpose()


def _refuse_ties(form: Neighbours) -> None:
    """Which of two equally near rows takes the last place is up to the form's index and its rounding.

    Stored rows stand in for new ones. Each finds itself first, so the last place is the one after the kth.
    """
    if len(form.rows) < form.k + 2:
        return
    wider = Neighbours(form.rows, form.values, form.weights, form.k + 2, form.by_distance)
    distances, places = wider.nearest(np.ascontiguousarray(form.rows[:: -(-len(form.rows) // _TIE_PROBES)]))
    last, next_ = places[:, -2:].T
    matters = (form.values[last] != form.values[next_]).any(axis=1) | (
        form.weights[last] != form.weights[next_]
    )
    earliest = (form.rows[last] == form.rows[next_]).all(axis=1) & (last < next_)
    if (np.isclose(distances[:, -2], distances[:, -1], rtol=1e-10, atol=0) & matters & ~earliest).any():
        raise FoldwiseError("ONNX cannot express the choice between equally near rows, which this table has")


def _expanded(form: Expanded, X: Value) -> Value:
    if not isinstance(form.expansion, Products):
        raise FoldwiseError("ONNX cannot express the spectrum kernel on words")
    padded = joined([X, X.repeated(1)])
    return _linear(form.linear, reduce(mul, [padded[factor] for factor in form.expansion.terms.T]))


def _committee(form: Committee, X: Value) -> Value:
    votes = []
    for member, columns, mixing in zip(form.members, form.columns, form.mixing, strict=True):
        raw = predicted(member, X if len(columns) == form.inputs else X[columns])
        if form.link == "largest":
            votes.append(X.like(mixing)[raw.argmax()].transpose())
        else:
            votes.append(mixing.T @ _LINKS[form.link](raw))
    return total(votes) + upright(form.bias)


def _log_odds(raw: Value) -> Value:
    """The log of the logistic function on each side, in a form that cannot overflow."""
    rest = (1 + (0 - raw.op("Abs")).op("Exp")).op("Log")
    return joined([raw.clip(-np.inf, 0) - rest, 0 - raw.clip(0, np.inf) - rest])


_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda z: z,
    "relu": lambda z: z.op("Relu"),
    "silu": lambda z: z * z.op("Sigmoid") if z.dtype == np.float32 else z / (1 + (0 - z).op("Exp")),
    "tanh": lambda z: z.op("Tanh"),
    "logistic": lambda z: z.op("Sigmoid"),
}
_LINKS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda raw: raw,
    "exp": lambda raw: raw.clip(-np.inf, 300).op("Exp"),
    "sign": lambda raw: joined([raw > 0, raw <= 0]).cast(float),
    "majority": lambda shares: joined([shares > 0.5, shares <= 0.5]).cast(float),
    "log-odds": _log_odds,
    "log-shares": lambda shares: (joined([shares, 1 - shares]).clip(0, np.inf) + 0.01).op("Log"),
}
_FORMS: dict[type, Callable[[Any, Value], Value]] = {
    Committee: _committee,
    Convolution: _convolution,
    Expanded: _expanded,
    Forest: forest,
    KernelSum: _kernel_sum,
    Linear: _linear,
    Neighbours: _neighbours,
    Network: _network,
}
