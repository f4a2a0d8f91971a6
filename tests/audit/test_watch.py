import numpy as np

from foldwise.audit.drift import Profile
from foldwise.audit.watch import Watch
from foldwise.data.reading import open_table
from foldwise.data.task import Task

VALUES = np.random.default_rng(0).normal(size=(2, 60_000))
TASK = Task({"x": VALUES[0, :5000], "y": VALUES[1, :5000]}, "y")


def watched(*chunks):
    watch = Watch(Profile.of(TASK.schema, TASK.X))
    for cells in chunks:
        watch.encode(open_table({"x": cells}))
    return watch.findings()


def test_every_chunk_counts_by_its_rows():
    # Either half alone is far from training, so the sample must hold both in their true shares.
    low, high = np.array_split(np.sort(VALUES[0]), 2)
    assert watched(low, *np.array_split(high, 30)) == watched(*np.array_split(low, 30), high) == []
    assert [finding.code for finding in watched(low, high[:100])] == ["drift"]


def test_a_finding_is_given_once_with_the_count_for_the_whole_file():
    strays, blanks = watched(["1", "one"], ["2"], ["two", "six", *"0" * 20])
    assert (strays.code, strays.evidence["count"], blanks.code) == ("stray_values", 3, "blank_rows")
    assert strays.message.endswith("'one' at row 2. The rest of the file has 2 more.")
