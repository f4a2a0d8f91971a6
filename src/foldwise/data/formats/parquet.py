"""Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.data.limits import CHUNK_CELLS, check_cells, check_columns, check_expansion
from foldwise.data.memory import from_memory
from foldwise.data.table import Table


def read_parquet(path: Path, name: str, limited: bool) -> Iterator[Table]:
    with path.open("rb") as raw, pq.ParquetFile(raw, pre_buffer=False) as file:
        about = file.metadata
        check_columns(name, about.num_columns)
        if limited:
            check_cells(name, about.num_rows * about.num_columns)
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_expansion(name, path.stat().st_size, unpacked)
        batches = file.iter_batches(max(1, CHUNK_CELLS // max(1, about.num_columns)), use_threads=False)
        done = 0
        for batch in batches if about.num_rows else [pa.RecordBatch.from_pylist([], file.schema_arrow)]:
            yield replace(from_memory(batch, name), lines=np.arange(done, done + len(batch)) + 1)
            done += len(batch)
