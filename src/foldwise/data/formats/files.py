"""From a path to its rows: unpack it, tell what kind of file it is, and call that kind's reader."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import chardet
import pyarrow as pa

from foldwise.data.formats.arff import read_arff
from foldwise.data.formats.delimited import read_delimited
from foldwise.data.formats.parquet import read_parquet
from foldwise.data.formats.records import read_records
from foldwise.data.formats.sheets import read_sheet
from foldwise.data.limits import MAX_CELLS, check_cells, check_expansion
from foldwise.data.options import Reading
from foldwise.data.sampling import Sampler
from foldwise.data.table import Table, concatenated
from foldwise.errors import FoldwiseError, suggest

_BLOCK = 2**20
# A file is parsed at one go, which is faster, only while it is under this share of a sampler's room.
_SMALL_SHARE = 0.02
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
ARFF = re.compile(rb"(\s*%[^\n]*\n)*\s*@relation\b", re.IGNORECASE)
JSON = re.compile(rb'\s*((```|#|//)[^\n]*\n\s*)*(\[\s*)?\{\s*("[^\n]*"\s*:|\})')
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def read_file(
    source: str | os.PathLike[str], reading: Reading, whole: bool, sampler: Sampler | None = None
) -> Iterator[Table]:
    """The file as one table if `whole`, and otherwise in chunks. A `sampler` may thin the whole."""
    piped = source == "-"
    path = Path(source).expanduser()
    name = "standard input" if piped else path.name
    if not piped:
        check_path(path, source)
    with failures_of(name), TemporaryDirectory(prefix="foldwise-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        if piped or not path.is_file():
            # A pipe can be read only once, and every reader below looks before it reads.
            with (scratch / "piped").open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer if piped else path.open("rb"), copy)
            path = scratch / "piped"
        path = _unpacked(path, name, scratch)
        small = sampler is None or path.stat().st_size < min(_SMALL_SHARE * sampler.room.usable, MAX_CELLS)
        chunks = _chunks(path, name, reading, scratch, whole and small, limited=whole and sampler is None)
        for table in [sampler.of_chunks(chunks) if sampler else _joined(chunks, name)] if whole else chunks:
            yield replace(table, reading=reading)


@contextmanager
def failures_of(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one clear error."""
    try:
        yield
    except UnicodeError as error:
        raise FoldwiseError(f"{name} is not all UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.") from error
    except MemoryError as error:
        raise FoldwiseError(f"{name} does not fit in memory. Use a sample of its rows.") from error
    except (OSError, *_DAMAGE) as error:
        reason = str(getattr(error, "strerror", None) or error).splitlines()[0].rstrip(".")
        raise FoldwiseError(f"could not read {name}: {reason}. Check the file, or save it again.") from error


def check_path(path: Path, source: object) -> None:
    if "\n" in str(source):
        raise FoldwiseError("that text holds rows, not the name of a file. Save it to a file first.")
    if "://" in str(source):
        raise FoldwiseError(f"{source} is an address, not a file. Download it first.")
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, this test takes any text without raising
        raise FoldwiseError(f"{path} is a folder. Name the table inside it.")
    if not os.path.exists(path):  # noqa: PTH110
        siblings = [entry.name for entry in path.parent.glob("*.*")]
        hint = suggest(path.name, siblings) if siblings else ""
        raise FoldwiseError(f"there is no file {path}.{' ' + hint if hint.startswith('Did') else ''}")


def _head(path: Path, size: int = 2**16) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def packer_of(head: bytes) -> Any:
    """The module that unpacks a file which starts like this, or None."""
    return next((packer for magic, packer in _PACKERS.items() if head.startswith(magic)), None)


def _unpacked(path: Path, name: str, scratch: Path) -> Path:
    if (packer := packer_of(_head(path))) is None:
        return path
    with path.open("rb") as packed, packer.open(packed) as stream, (scratch / "unpacked").open("wb") as out:
        while block := stream.read(_BLOCK):
            out.write(block)
            check_expansion(name, packed.tell(), out.tell())
    return scratch / "unpacked"


def _chunks(
    path: Path, name: str, reading: Reading, scratch: Path, whole: bool, limited: bool
) -> Iterator[Table]:
    """The contents decide the kind, since suffixes are often wrong and a pipe has none.

    Text may be parsed `whole`. A `limited` file is refused if it has too many cells to hold.
    """
    head = _head(path)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_sheet(path, name, reading.sheet)
    if head.startswith(b"PAR1") and b"\0" in head:
        return read_parquet(path, name, limited)
    path = _as_utf8(path, name, scratch)
    head = _head(path).removeprefix(b"\xef\xbb\xbf")
    if not head.strip():
        raise FoldwiseError(f"{name} is empty.")
    if ARFF.match(head):
        return read_arff(path, name)
    if JSON.match(head):
        return read_records(path, name)
    return read_delimited(path, name, scratch, whole)


def encoding_of(file: IO[bytes]) -> str | None:
    """ASCII says nothing about an encoding, so the sample is the first block with anything else."""
    blocks = iter(partial(file.read, 2**16), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    sample += file.readline(2**16)
    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] if sample else "utf-8"


def _as_utf8(path: Path, name: str, scratch: Path) -> Path:
    with path.open("rb") as file:
        encoding = encoding_of(file)
    if encoding is None:
        raise FoldwiseError(
            f"{name} is not a table that foldwise reads. Save it as CSV, xlsx, Parquet, JSON Lines or ARFF."
        )
    if encoding.lower().startswith("utf-8"):
        return path
    with (
        path.open(encoding=encoding, newline="") as text,
        (scratch / "utf8").open("w", encoding="utf-8", newline="") as out,
    ):
        shutil.copyfileobj(text, out)
    return scratch / "utf8"


def _joined(chunks: Iterator[Table], name: str) -> Table:
    tables, cells = [], 0
    for table in chunks:
        tables.append(table)
        cells += len(table) * len(table.columns)
        check_cells(name, cells)
    return concatenated(tables)
