"""How large a table may be. Each limit is checked before the memory that it guards is spent."""

from foldwise.errors import FoldwiseError

MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
# An interval takes errors to the fourth power, which must stay within a float.
MAX_TARGET = 1e70
MAX_CELL_BYTES = 1_000_000
MAX_ROW_BYTES = 4 * 2**20
MAX_CELLS = 500_000_000
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 50_000_000
# Real tables compress 3 to 30 times, and a run of one byte about 1,000 times.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 128 * 2**20
CHUNK_CELLS = 2_000_000
# What is computed for a row, such as a probability for each class, can be far wider than the row.
CHUNK_ROWS = 100_000


def check_columns(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FoldwiseError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Drop some, or transpose the table if its rows are the variables."
        )


def check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise FoldwiseError(
            f"{name} has more than {MAX_CELLS:,} cells, the limit for a table held in memory. "
            "Use a sample of its rows."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise FoldwiseError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it yourself and pass the result."
        )


def row_too_long(name: str) -> FoldwiseError:
    return FoldwiseError(
        f"{name} has a row longer than the limit of {MAX_ROW_BYTES // 2**20} MiB. "
        "Look for a quote that is never closed, or shorten the row."
    )
