import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.metrics.confusion import Confusion
from foldwise.model.effect import Axis, Effect
from foldwise.report.privacy import Discretion

ROWS = 300


@pytest.fixture(scope="module")
def planted(fit, tmp_path_factory):
    """Everything that must stay off a page has the word Secret in it."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(ROWS // 10), 10)
    size = rng.normal(size=ROWS)
    score = size + 2 * rng.normal(size=ROWS // 10)[patient]
    table = pd.DataFrame(
        {
            "key": [f"Secret{number:04d}" for number in range(ROWS)],
            "patient": [f"SecretPatient{number}" for number in patient],
            "size": size.round(3).astype(object),
            "town": rng.choice(["Leeds", "York"], ROWS).astype(object),
            "stage": np.array(["early", "middle", "late"], object)[np.digitize(score, [-1, 1])],
        }
    )
    table.loc[7, "size"] = "SecretCell"
    table.loc[[3, 50, 90, 200], "town"], table.loc[[20, 120], "town"] = "SecretTown", "SecretVillage"
    table.loc[[5, 105, 205, 255, 295], "town"] = "Ripon"
    table.loc[[11, 111, 211], "stage"] = "SecretStage"
    table.to_csv(path := tmp_path_factory.mktemp("SecretFolder") / "visits.csv", index=False)
    return path, fit(path, "stage")


def test_the_page_of_a_fit_holds_no_cell_identifier_rare_category_or_path(planted, read):
    path, run = planted
    model, page = fw.load(run), read(run / "report.html")
    told = " ".join(finding.message for finding in model.findings)
    assert "SecretCell" in told and "SecretStage" in told
    assert "SecretTown" in model.explanation.effects["town"].axes[0].points
    assert "Secret" not in page.own and str(path.parent.parent) not in page.source
    assert all(word in page.own for word in ("Ripon", "(rare values)", "(rare classes)", "visits.csv"))


def test_nor_do_the_pages_of_other_commands(planted, read, command, tmp_path):
    path, run = planted
    methods = "importance,ice,ale,surrogate,interactions,anova,shap,lime"
    asked = ["--row", 4, "--method", methods, "--column", "town", "--column", "patient", "--sample", ROWS]
    explained = command("explain", run, path, *asked, "--report", "explain.html")
    assert "SecretTown" in explained.stdout, explained.stderr
    fw.evaluate(run, path, by="town").report(tmp_path / "evaluate.html")
    fw.benchmark([fw.Task(path, "stage")], ["linear", "baseline"], cv=2, jobs=1).report(
        tmp_path / "bench.html"
    )
    for name in ("explain", "evaluate", "bench"):
        page = read(tmp_path / f"{name}.html")
        assert page.charts and "Secret" not in page.own
    assert "(rare values) (n = 6)" in read(tmp_path / "evaluate.html").own


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("'age' has 'ten' at line 3.", "“age” has (value withheld) at line 3."),
        ('The model\'s "it\'s" is "o\'clock".', "The model's “it's” is (value withheld)."),
        ("Pass --ignore 'a b'.", "Pass --ignore 'a b'."),
        ("No /home/ann lee/x/lib.so or C:\\Users\\ann\\y.dll in 1/2.", "No lib.so or y.dll in 1/2."),
    ],
)
def test_messages_keep_names_and_lose_cells_and_folders(message, shown):
    assert Discretion({"age", "it's", "a b"}).text(message) == shown


def test_pooling_adds_counts_and_weighs_effects():
    discretion = Discretion.of([], "abc", [5, 4, 1])
    pooled = discretion.confusion(Confusion(tuple("abc"), np.array([[3, 1, 1], [2, 2, 0], [0, 1, 0]])))
    assert (pooled.classes, pooled.counts.tolist()) == (("a", "(rare classes)"), [[3, 2], [2, 3]])

    axis, shares = Axis("x", "category", ("p", "q", "r")), np.array([0.1, 0.6, 0.3])
    effect = Effect("pdp", (axis,), np.array([8.0, 1, 4]), shares, np.zeros(3, bool), "y", ("y",), rows=10)
    pooled = discretion.effect(effect)
    assert pooled.axes[0].points == ("q", "(rare values)")
    assert pooled.values == pytest.approx([1, (8 + 3 * 4) / 4]) and pooled.density == pytest.approx(
        [0.6, 0.4]
    )
