import numpy as np
import pandas as pd

import foldwise as fw
from foldwise.prepare.sample import Sample
from foldwise.selection.screening import screened
from foldwise.splits.draw import structure_of


def test_a_slope_a_bend_a_flag_a_category_and_a_blank_all_rise_above_noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 300))).add_prefix("n").assign(empty=np.nan)
    blank, flag, kind = rng.random(3000) < 0.2, rng.random(3000) < 0.95, rng.integers(6, size=3000)
    y = 0.3 * table.n10 + 0.3 * table.n200**2 + blank + 1.5 * flag + 0.7 * (kind % 2) + rng.normal(size=3000)
    table = table.assign(n77=table.n77.mask(blank), flag=flag * 1, kind=[f"k{k}" for k in kind], y=y)
    task = fw.Task(table, "y")
    y = (task.y - task.y.mean()) / task.y.std()
    order = screened(Sample(task.schema, task.X, y, np.ones(3000), 0, structure_of(task), 0))
    assert {task.schema.names[at] for at in order[:5]} == {"n10", "n200", "n77", "flag", "kind"}
    assert task.schema.names[order[-1]] == "empty"
