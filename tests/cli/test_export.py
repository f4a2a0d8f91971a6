import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli.export import export
from foldwise.workflows.export import export_onnx

QUICK = {"trials": 1, "cv": 2, "jobs": 1, "explain": False}
app = typer.Typer()
app.command()(export)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def run(customers, tmp_path_factory):
    """Two of its columns have names that the graph would use itself."""
    table = customers().rename(columns={"usage": "prediction"}).assign(_0=np.arange(400) % 7)
    out = tmp_path_factory.mktemp("export") / "run"
    fw.fit(table, "churn", ignore="note", learners="linear", out=out, **QUICK)
    return out


def test_inputs_written_as_the_command_describes_give_what_predict_gives(run, tmp_path):
    said = command(run, "--onnx", tmp_path / "churn.onnx")
    assert "Seconds since 1970" in said and "'basic', in any letter case" in said and "'No' and 'Yes'" in said
    session = onnxruntime.InferenceSession(tmp_path / "churn.onnx")
    inputs = {"prediction": [0.5, np.nan], "plan": [" PRO", ""], "joined": [1614988800, np.nan], "_0": [3, 1]}
    feed = {name: np.array(cells, object if name == "plan" else float) for name, cells in inputs.items()}
    labels, chances = session.run(["prediction_", "probabilities"], feed)
    rows = pd.DataFrame(inputs).assign(plan=["pro", None], joined=["2021-03-06", None])
    np.testing.assert_allclose(chances, fw.load(run).predict_proba(rows), atol=1e-9)
    assert labels.tolist() == fw.load(run).predict(rows).tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == {"churn": ["No", "Yes"]}


def test_the_json_describes_the_file_and_a_second_export_is_the_same(run, tmp_path):
    path = tmp_path / "churn.onnx"
    said, first = json.loads(command(run, "--onnx", path, "--json")), path.read_bytes()
    assert [port["name"] for port in said["inputs"]] == [each.name for each in onnx.load(path).graph.input]
    assert [port["type"] for port in said["inputs"]] == ["double", "string", "double", "double"]
    assert said["bytes"] == len(first) and not said["holds_rows"]
    assert len(export_onnx(run, path).table) == 6 and path.read_bytes() == first


@pytest.mark.parametrize("learner", ["knn", "bagging(svm, bags=2)"])
def test_training_rows_leave_only_when_asked(learner, numbers, tmp_path):
    fw.fit(numbers(100), "y", learners=learner, out=tmp_path / "run", **QUICK)
    with pytest.raises(fw.FoldwiseError, match=r"keeps training rows in .*(knn|svm).*--with-rows"):
        command(tmp_path / "run", "--onnx", tmp_path / "y.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert "holds training rows" in command(tmp_path / "run", "--onnx", tmp_path / "y.onnx", "--with-rows")


def test_free_text_is_refused_by_its_column(customers, tmp_path):
    model = fw.fit(customers(), "churn", learners="linear", **QUICK)
    with pytest.raises(fw.FoldwiseError, match=r"free text in 'note'.*--ignore"):
        export_onnx(model, tmp_path / "churn.onnx")
    assert not list(tmp_path.iterdir())


def test_bad_arguments_get_one_error_and_overwrite_nothing(run, tmp_path):
    before = (run / "model.zip").read_bytes()
    for model, path, message in [
        (run, run / "model.zip", "would be overwritten"),
        (run, tmp_path, "is a folder"),
        (run, tmp_path / "absent" / "model.onnx", "could not write"),
        (tmp_path, tmp_path / "model.onnx", "not a run folder"),
        (len, tmp_path / "model.onnx", "cannot export a"),
    ]:
        with pytest.raises(fw.FoldwiseError, match=message):
            export_onnx(model, path)
    assert (run / "model.zip").read_bytes() == before and not list(tmp_path.iterdir())


def test_a_missing_extra_names_the_install_command(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(fw.FoldwiseError, match=r'pip install "onnx>=[\d.]+"'):
        command(run, "--onnx", tmp_path / "model.onnx")
