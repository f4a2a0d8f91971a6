import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

import foldwise as fw

NAMES = ["=cmd|x", r"<b>a_b</b> & 5% \input{x}", "[*link*](u)"]


def ladder(names, sets=12):
    scores = np.random.default_rng(0).normal(size=(sets, len(names))) / 100 - np.arange(len(names))
    return fw.compare(pd.DataFrame(scores, columns=names), higher_is_better=True)


def test_names_stay_text_in_markdown():
    tokens = MarkdownIt().enable("table").parse(ladder(NAMES).markdown())
    inline = [child for token in tokens for child in token.children or () if child.content]
    assert {child.type for child in inline} == {"text"}
    assert set(NAMES) <= {child.content for child in inline}


def test_names_stay_text_in_latex():
    table = ladder(NAMES).latex("scores")
    assert (
        r"\textless{}b\textgreater{}a\_b\textless{}/b\textgreater{} \& 5\% \textbackslash{}input\{x\}"
        in table
    )
    rows = [line for line in table.splitlines() if line.endswith(r"\\")]
    assert len(rows) == 14 and {row.count(" & ") for row in rows} == {3}
    assert all(row.split(" & ")[1].startswith(r"\textbf") for row in rows[1:-1])


def test_saving_writes_every_form_and_no_formula(tmp_path):
    saved = {path.name: path for path in ladder(NAMES).save(tmp_path / "new")}
    assert (
        saved["verdict.png"].read_bytes()[1:4] == b"PNG" and saved["verdict.pdf"].read_bytes()[:4] == b"%PDF"
    )
    assert all(path.stat().st_size for path in saved.values())
    alone = saved["verdict-scores.tex"].read_text()
    assert alone.startswith(r"\begin{tabular}") and alone.count("tabular") == 2
    standings = pd.read_csv(saved["verdict-learners.csv"])
    assert standings.learner[0] == "'=cmd|x" and standings.mean_rank.tolist() == [1, 2, 3]


def test_the_diagram_joins_just_those_within_the_critical_difference():
    # Five learners on 12 data sets need 1.76 ranks, so each is joined to its neighbour and no further.
    layers = ladder(list("abcde")).plot().to_dict()
    data = [layers["datasets"][layer["data"]["name"]] for layer in layers["layer"]]
    ticks = [word["x"] for word in data[2] if word["text"].isdigit()]
    covered = [[rank for rank, x in enumerate(ticks, 1) if bar["x"] <= x <= bar["x2"]] for bar in data[-1]]
    assert covered == [[1, 2], [2, 3], [3, 4], [4, 5]]
