"""Work on the columns of a long table side by side. Arrow and NumPy release the interpreter's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = min(pa.cpu_count(), 8)
_LONG = 50_000


def each(work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    if rows < _LONG:
        return [work(item) for item in items]
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))
