import numpy as np
import onnx
import onnxruntime
import pytest

from foldwise.export.graph import Graph
from foldwise.workflows.export import export_onnx


def session_of(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


@pytest.fixture
def through():
    """Runs one piece of a graph in onnxruntime, on a matrix with a line for each row, or on text cells."""

    def run(build, X):
        graph, X = Graph(["in", "out"]), np.ascontiguousarray(X.T)
        result = build(graph.input("in", X.dtype, [*X.shape[:-1], "rows"]))
        shape = ["rows"] if X.ndim == 1 or result.dtype == np.int64 else ["width", "rows"]
        graph.output("out", result, shape)
        return session_of(graph.model()).run(None, {"in": X})[0].T

    return run


@pytest.fixture
def exported(tmp_path):
    """Exports a model, and gives a function from rows to the outputs by name."""

    def export(model, **options):
        file = export_onnx(model, tmp_path / "model.onnx", **options)
        session, names = session_of(onnx.load(file.path)), [port.name for port in file.outputs]
        return lambda rows: dict(zip(names, session.run(names, file.feed(rows)), strict=True))

    return export
