import io
import pickle
import subprocess
import sys
from datetime import date, datetime
from math import inf, nan

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from foldwise import archive
from foldwise.data.findings import DataWarning
from foldwise.data.hashing import row_hashes
from foldwise.data.reading import Reading, open_chunks, open_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError

TRAIN = {
    "age": [30.5, 41.0, 52.0],
    "plan": ["pro", "basic", "pro"],
    "zip": ["00501", "10001", "00501"],
    "active": [True, False, True],
    "since": [date(1970, 1, 2), date(1970, 1, 31), date(1971, 1, 1)],
}
MATRIX = [[30.5, 1, 0, 1, 1], [41, 0, 1, 0, 30], [52, 1, 0, 1, 365]]
ROW = {name: cells[0] for name, cells in TRAIN.items()}
SCHEMA = Task({**TRAIN, "y": [0, 1, 0]}, "y").schema

CONTAINERS = {
    "columns": lambda columns: columns,
    "rows": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda columns: pd.DataFrame(columns).astype({"plan": "category", "active": "category"}),
    "timestamps": lambda columns: pd.DataFrame(columns).astype({"since": "M8[ns]"}),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("repeats", [1, 10], ids=["few rows", "many rows"])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_matrix(container, repeats):
    columns = {name: cells * repeats for name, cells in TRAIN.items()}
    matrix = SCHEMA.encode(container(columns))
    assert matrix.tolist() == MATRIX * repeats
    assert matrix.flags.c_contiguous
    assert Task(container({**columns, "y": [0, 1, 0] * repeats}), "y").X.tolist() == MATRIX * repeats


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        *(("age", cell, 7) for cell in (7, "7", " 7.0 ", "$7", np.float32(7))),
        *(("age", cell, nan) for cell in (None, inf, "", "n/a", pd.NA)),
        *(("plan", cell, 1) for cell in ("PRO", " pro")),
        *(("plan", cell, 2) for cell in ("gold", 5, "None")),
        *(("plan", cell, nan) for cell in (None, nan, "", "NA")),
        *(("zip", cell, 0) for cell in (501, 501.0, "501")),
        *(("zip", cell, 1) for cell in (10001, 10001.0, "10001.0")),
        *(("active", cell, 1) for cell in ("yes", "TRUE", 1, 1.0)),
        *(("since", cell, 30) for cell in ("1970-01-31", "31 Jan 1970", "31/01/1970", 19700131, 25599)),
        ("since", pd.Timestamp("1970-01-31 07:00", tz="America/New_York"), 30.5),
        ("since", pd.NaT, nan),
    ],
)
def test_a_cell_meets_its_training_value_however_it_is_spelled(name, cell, value):
    row = {**ROW, name: cell}
    for source in row, pd.DataFrame([row]), open_table(row):
        assert_array_equal(SCHEMA.encode(source)[0, SCHEMA.names.index(name)], value)


CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**70), 2**70),
    st.floats(),
    st.dates(date(1700, 1, 1), date(2200, 1, 1)),
    st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(
        ["pro", "Basic", "00501", "501", "yes", "1", "2.5", "1,5", "NA", "", "2021-03-04", "x y z"]
    ),
)
WITH_TEXT = Task(
    {**{k: v * 4 for k, v in TRAIN.items()}, "note": [f"x y z {n}" for n in range(12)], "y": [0, 1] * 6}, "y"
).schema


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys(WITH_TEXT.names, CELLS)), min_size=1, max_size=4))
def test_a_row_is_encoded_alike_alone_and_in_any_batch(rows):
    def encode(source):
        return WITH_TEXT.encode(source, report=lambda finding: None)

    alone = np.vstack([encode(row) for row in rows])
    assert_array_equal(encode(open_table(rows)), alone)
    assert_array_equal(encode(pd.DataFrame(rows, dtype=object)), alone)


def test_order_case_padding_and_extra_columns_do_not_matter():
    shuffled = {
        "extra": [[1], {}, 3],
        **{f" {name.upper()}": cells for name, cells in reversed(TRAIN.items())},
    }
    assert SCHEMA.encode(shuffled).tolist() == SCHEMA.encode(pd.DataFrame(shuffled)).tolist() == MATRIX


def test_a_missing_column_is_named():
    row = {name.replace("plan", "plans"): cell for name, cell in ROW.items()}
    for source in row, open_table(row):
        with pytest.raises(FoldwiseError, match=r"no column 'plan'\. Did you mean 'plans'"):
            SCHEMA.encode(source)


def test_one_column_does_not_stand_in_for_two():
    schema = Task({"a": [1, 2], "A": [3, 5], "y": [0, 1]}, "y").schema
    with pytest.raises(FoldwiseError, match="no column 'A'"):
        schema.encode({"a": 1})


def test_no_rows_and_blank_columns(file_of):
    for source in [], pd.DataFrame(TRAIN)[:0], file_of("age,plan,zip,active,since\n"):
        assert SCHEMA.encode(source).shape == (0, 5)
    assert_array_equal(
        SCHEMA.encode(file_of("age,plan,zip,active,since\n1,,,,\n")), [[1, nan, nan, nan, nan]]
    )


def test_an_array_goes_by_position_with_or_without_the_columns_left_out():
    schema = Task(np.array([[1.0, 2, 3, 0], [4, 5, 6, 1]]), "x3").without("x1").schema
    assert schema.encode(np.array([[7, 8, 9]])).tolist() == schema.encode([[7, 9]]).tolist() == [[7, 9]]
    with pytest.raises(FoldwiseError, match="has 4 columns, but the model needs 3"):
        schema.encode(np.zeros((1, 4)))
    assert SCHEMA.encode(pd.DataFrame(TRAIN).to_numpy()).tolist() == MATRIX


def test_a_cell_that_cannot_be_read_is_never_dropped_in_silence():
    with pytest.warns(DataWarning, match="'12 kg' at row 1"):
        assert np.isnan(SCHEMA.encode({**ROW, "age": "12 kg"})[0, 0])
    with pytest.warns(DataWarning, match="percent signs"):
        SCHEMA.encode({**ROW, "age": "12%"})


def test_a_number_may_carry_the_unit_in_its_name_but_no_other():
    schema = Task({"Weight (kg)": [60, 70], "y": [0, 1]}, "y").schema
    with pytest.warns(DataWarning, match="'150 lb' at row 2"):
        assert_array_equal(schema.encode({"weight_(kg)": ["65 kg", "150 lb"]}), [[65], [nan]])


def test_percentages_that_a_spreadsheet_has_turned_into_fractions_are_reported():
    schema = Task({"rate": ["12%", "40%"], "y": [0, 1]}, "y").schema
    with pytest.warns(DataWarning, match="had percent signs in training"):
        schema.encode({"rate": 0.12})
    assert schema.encode([{"rate": 12}, {"rate": "0.5%"}], report=pytest.fail).tolist() == [[12], [0.5]]


def test_a_model_of_decimal_commas_does_not_read_a_plain_file_as_thousands(file_of):
    schema = Task(file_of("m;n;y\n1,5;1,5;a\n2,5;2,5;b\n"), "y").schema
    assert schema.encode(file_of("m,n\n0.5,1.234\n")).tolist() == [[0.5, 1.234]]
    with pytest.raises(FoldwiseError, match=r"'n'.*--decimal"):
        schema.encode(file_of("m,n\n5,1.234\n"))


def test_training_settles_what_a_lone_row_cannot(file_of):
    schema = Task(file_of("d;n;y\n25/03/2021;1,5;a\n26/03/2021;2,5;b\n"), "y").schema
    april_third = (date(2021, 4, 3) - date(1970, 1, 1)).days
    assert schema.encode({"d": "03/04/2021", "n": "1.234"}).tolist() == [[april_third, 1234]]
    other = {"d": ["03/04/2021", "03/25/2021"], "n": [1, 2]}
    with pytest.raises(FoldwiseError, match=r"expects day-first.*--dates"):
        schema.encode(other)
    assert schema.encode(other, Reading(dates="month-first"))[0, 0] == april_third - 30


def test_a_file_may_prove_a_convention_that_training_never_met(file_of):
    header = "age;plan;zip;active;since\n"
    rows = "1,250;pro;1;yes;02/01/1970\n0,5;pro;1;yes;31/01/1970\n"
    assert SCHEMA.encode(file_of(header + rows))[:, [0, 4]].tolist() == [[1.25, 1], [0.5, 30]]
    with pytest.raises(FoldwiseError, match="--decimal"):
        SCHEMA.encode(file_of(header + rows.splitlines()[0]))


def test_a_table_in_memory_comes_in_chunks(monkeypatch):
    monkeypatch.setattr("foldwise.data.reading.CHUNK_CELLS", 10)
    assert [SCHEMA.encode(chunk).tolist() for chunk in open_chunks(pd.DataFrame(TRAIN))] == [
        MATRIX[:2],
        MATRIX[2:],
    ]


def test_a_schema_survives_saving(tmp_path):
    SCHEMA.encode(ROW), SCHEMA.encode(TRAIN)
    archive.dump(SCHEMA, saved := io.BytesIO())
    (tmp_path / "schema.zip").write_bytes(saved.getvalue())
    for back in archive.load(tmp_path / "schema.zip"), pickle.loads(pickle.dumps(SCHEMA)):
        assert back.encode(TRAIN).tolist() == MATRIX


def test_importing_the_schema_brings_in_no_heavy_library():
    code = "import sys, foldwise.data.schema, foldwise.data.target; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "sklearn", "scipy", "polars"} & set(loaded.split())


def test_row_hashes():
    # The first two outputs of SplitMix64 from seed 0.
    assert row_hashes(np.zeros((1, 2))).tolist() == [(0xE220A8397B1DCDAF + 0x6E789E6AA1B965F4) % 2**64]
    hashes = row_hashes(np.array([[0.0, nan], [-0.0, -nan], [nan, 0.0], [1, 2], [2, 1]]))
    assert hashes[0] == hashes[1]
    assert len(set(hashes.tolist())) == 4
