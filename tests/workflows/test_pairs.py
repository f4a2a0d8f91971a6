"""Every two options of `fit` give a right model together, or are refused before anything is trained."""

import random
from itertools import combinations

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn import metrics

import foldwise as fw
from foldwise.combine.stack import Stack
from foldwise.data.reading import Reading
from foldwise.workflows.explain import Request, explain_file
from foldwise.workflows.predict import predict_file

TARGETS = {
    "binary": {"target": "yes"},
    "three": {"target": "grade"},
    "number": {"target": "amount"},
    "labels": {"target": ["yes", "also"]},
    "numbers": {"target": ["amount", "more"]},
}
OPTIONS = TARGETS | {
    "group": {"group": "who"},
    "time": {"time": "day"},
    "weight": {"weight": "w"},
    "costs": {"costs": "fp=1,fn=4"},
    "folds": {"folds": "part"},
    "holdout": {"cv": "holdout:0.3"},
    "sealed": {"cv": "train-validation-test:0.25"},
    "repeated": {"cv": "repeated:2,2"},
    "test": {"test": True},
    "baseline": {"baseline": True},
    "refit": {"refit": True},
    "stack": {"combine": "stack"},
    "best": {"combine": "best"},
    "chain": {"chain": True},
    "select": {"select": "pearson:2"},
    "search": {"search": "random"},
    "warm": {"warm_start": True},
    "replay": {"replay": True},
}
REFUSED = {
    ("three", "costs"): "two classes",
    ("number", "costs"): "two classes",
    ("numbers", "costs"): "two classes",
    ("labels", "baseline"): "one target",
    ("numbers", "baseline"): "one target",
    ("binary", "chain"): "several targets",
    ("three", "chain"): "several targets",
    ("number", "chain"): "several targets",
    ("baseline", "chain"): "one target",
    ("time", "folds"): "cannot go with --time",
    ("time", "repeated"): "train on the future",
    ("time", "chain"): "cannot go with --time",
    ("folds", "holdout"): "only one",
    ("folds", "sealed"): "only one",
    ("folds", "repeated"): "only one",
    ("sealed", "stack"): "another --cv",
    ("sealed", "chain"): "another --cv",
    ("stack", "chain"): "a stack",
    ("best", "chain"): "stands alone",
    ("chain", "select"): "--select",
    ("stack", "select"): "--select",
    ("warm", "replay"): "Give one",
}


def clash(first, second):
    return bool(OPTIONS[first].keys() & OPTIONS[second].keys()) or (
        (first, second) in REFUSED or (second, first) in REFUSED
    )


def covering(seed=0):
    """Few sets of options, each with a target, in which every pair that may go together does."""
    rng, names = random.Random(seed), list(OPTIONS)
    left, cases = [pair for pair in combinations(names, 2) if not clash(*pair)], []

    def grown():
        case = list(left[0])
        for name in [*rng.sample(list(TARGETS), len(TARGETS)), *rng.sample(names, len(names))]:
            wanted = name in TARGETS or any(name in pair and set(pair) & set(case) for pair in left)
            if wanted and not any(clash(name, other) for other in case):
                case.append(name)
        return sorted(case, key=names.index)

    while left:
        tries = [grown() for _ in range(10)]
        cases.append(max(tries, key=lambda case: sum(a in case and b in case for a, b in left)))
        left = [pair for pair in left if not set(pair) <= set(cases[-1])]
    return cases


def rows(count, seed):
    """Every target follows 3a - b, and `rule` is a poorer guess from b alone."""
    rng, at = np.random.default_rng(seed), np.arange(count)
    a, b, c, first, second = rng.normal(size=(5, count))
    amount, more, who = 3 * a - b + first, 3 * a - b + second, rng.integers(60, size=count)
    roles = {"who": who + 100 * seed, "part": who % 2, "day": at + 300 * seed, "w": 1 + at % 3}
    classes = {"yes": amount > 0, "also": more > 1, "grade": np.digitize(amount, [-1.5, 1.5])}
    rules = {"yes_rule": b < 0, "grade_rule": np.digitize(-b, [-0.5, 0.5]), "amount_rule": -b}
    return pd.DataFrame({"a": a, "b": b, "c": c, "amount": amount, "more": more} | roles | classes | rules)


OLD, NEW = rows(300, 0), rows(200, 1)


@pytest.fixture(autouse=True, scope="module")
def in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foldwise.trials.processes._is_worker", True)
        patch.setattr("foldwise.reportable.Reportable.report", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    out = tmp_path_factory.mktemp("earlier") / "run"
    fw.fit(OLD[["a", "b", "amount"]], "amount", learners="linear", trials=1, cv=2, out=out, explain=False)
    return out


def arguments(names, earlier):
    given = {key: value for name in names for key, value in OPTIONS[name].items()}
    given.setdefault("target", ["yes", "also"] if "chain" in names else "yes")
    targets = np.atleast_1d(given["target"]).tolist()
    filled = {"test": NEW, "baseline": f"{targets[0]}_rule", "warm_start": earlier, "replay": earlier}
    given |= {key: value for key, value in filled.items() if key in given}
    roles = [given[key] for key in ("group", "time", "weight", "folds", "baseline") if key in given]
    quick = {"learners": "linear", "trials": 1, "explain": False} | ({} if "folds" in given else {"cv": 2})
    return OLD[["a", "b", "c", *roles, *targets]], quick | given


def score(model, table, said, weighted):
    """The model's own metric by scikit-learn or by hand, from columns as `predict` writes them."""
    y, weights = table[model.target.name].to_numpy(), table.w if weighted else None
    if model.metric == "cost":
        called = said.prediction.to_numpy()
        return np.average(1 * (called & ~y) + 4 * (~called & y), weights=weights)
    if model.metric == "rmse":
        return metrics.root_mean_squared_error(y, said.prediction, sample_weight=weights)
    return metrics.log_loss(y, said.filter(regex="^p_"), sample_weight=weights)


def check_estimate(model, names):
    held, weighted = model.out_of_fold, "weight" in names
    scored = OLD.iloc[held.index]
    hidden = model.held.hidden * (model.metric == "log_loss")
    assert model.estimate.value == pytest.approx(score(model, scored, held, weighted) + hidden)
    assert model.estimate.value < model.baseline.value
    assert {"a"} <= set(model.features) <= {"a", "b", "c", "day"}
    if "select" in names:
        assert model.features == ["a", "b"]
    if "time" in names:
        assert scored.day.min() >= 100
    if "group" in names and not {"time", "repeated"} & set(names):
        assert held.fold.groupby(scored.who.to_numpy()).nunique().max() == 1
        assert OLD.who.isin(scored.who).sum() == len(scored)
    if {"refit", "best", "select", "time", "chain"} & set(names):
        assert model.summary.refitted != isinstance(model.ensemble, Stack)
    if "baseline" in names:
        assert model.summary.rival.advantage.value > 0


def check_use(model, names, said, run, new):
    """`said` is this target's part of the file that `predict` wrote."""
    name, expected = model.target.name, score(model, NEW, said, "weight" in names)
    assert fw.evaluate(model, NEW).estimate.value == pytest.approx(expected)
    assert expected < 0.75 * model.baseline.value
    if "test" in names and model.summary.test:
        assert model.summary.test["estimate"]["value"] == pytest.approx(expected)
    if "costs" in names:
        chance = said.p_True
        assert chance[said.prediction].min() < 0.4 and chance[~said.prediction].max() < 0.4
    if model.target.classes:
        covered = said.filter(regex="^in_set_").to_numpy()[np.arange(len(NEW)), NEW[name].astype(int)]
    else:
        covered = NEW[name].between(said.lower, said.upper)
    assert covered.mean() > 0.7
    assert said.reason_1.str.startswith("a = ").mean() > 0.6
    request = Request(["importance"], sample=60, target=name)
    assert explain_file(run, str(new), request, Reading()).results["importance"].names[0] == "a"


def check_together(names, earlier, tmp_path, **more):
    (table, options), run, new = arguments(names, earlier), tmp_path / "run", tmp_path / "new.parquet"
    options |= more
    if options.get("replay"):
        first = fw.fit(table, out=tmp_path / "first", **options | {"replay": None})
        options["replay"] = tmp_path / "first"
    fw.fit(table, out=run, **options)
    model, many = fw.load(run), isinstance(options["target"], list)
    if "replay" in names:
        assert np.array_equal(model.predict(NEW), first.predict(NEW)) and model.estimate == first.estimate
    if "test" in names:
        assert (model.test if many else model.summary.test)["rows"] == len(NEW)

    NEW.to_parquet(new)
    predict_file(run, str(new), tmp_path / "said.parquet", (), 0.9, Reading(), 1)
    written, exported = pd.read_parquet(tmp_path / "said.parquet"), fw.export_onnx(run, tmp_path / "m.onnx")
    served = onnxruntime.InferenceSession(str(exported.path))
    for one in map(model.__getitem__, model.targets) if many else [model]:
        prefix = f"{one.target.name}_" * many
        said = written.filter(regex=f"^{prefix}").rename(columns=lambda n, p=prefix: n.removeprefix(p))
        check_estimate(one, names)
        check_use(one, names, said, run, new)
        (answer,) = served.run([f"{prefix}prediction"], exported.feed(NEW))
        assert answer * 1.0 == pytest.approx(said.prediction.to_numpy(float))


@pytest.mark.parametrize("names", covering(), ids="+".join)
def test_options_work_together(names, earlier, tmp_path):
    check_together(names, earlier, tmp_path)


def test_options_work_on_a_cluster(earlier, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **local) as client:
        chained = ["labels", "group", "weight", "costs", "test", "chain", "search", "replay"]
        check_together(chained, earlier, tmp_path, cluster=client)
        (other := tmp_path / "other").mkdir()
        check_together(["number", "time", "baseline", "stack", "refit"], earlier, other, cluster=client)


@pytest.mark.parametrize("names", REFUSED, ids="+".join)
def test_options_that_clash_are_refused_before_a_folder_is_made(names, earlier, tmp_path):
    table, options = arguments(names, earlier)
    with pytest.raises(fw.FoldwiseError, match=REFUSED[names]):
        fw.fit(table, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("target", ["binary", "labels"])
@pytest.mark.parametrize("lacking", ["a", "yes"])
def test_a_test_table_that_lacks_a_column_is_refused_as_early(target, lacking, earlier, tmp_path):
    table, options = arguments([target], earlier)
    with pytest.raises(fw.FoldwiseError, match=f"'{lacking}'"):
        fw.fit(table, out=tmp_path / "run", test=NEW.drop(columns=lacking), **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("option", "other", "message"),
    [("replay", {"weight": "w"}, "cannot be replayed"), ("warm_start", {"learners": "tree"}, "none of")],
)
def test_an_earlier_run_that_does_not_suit_is_refused_as_early(option, other, message, earlier, tmp_path):
    with pytest.raises(fw.FoldwiseError, match=message):
        fw.fit(OLD[["a", "b", "w", "amount"]], "amount", out=tmp_path / "run", **other, **{option: earlier})
    assert not (tmp_path / "run").exists()
