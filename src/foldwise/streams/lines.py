"""Whole lines from a file or a pipe, as soon as they arrive."""

import codecs
import io
import os
import select
import sys
from collections.abc import Callable, Iterator
from typing import IO, Any

from foldwise.data.limits import MAX_ROW_BYTES

BLOCK_BYTES = 2**20
#: Stands for bytes that are not text, and for a line too long to keep.
UNREADABLE = "\udcff"
_WAIT_SECONDS = 0.2


def file_blocks(file: IO[bytes], stop: Callable[[], bool]) -> Iterator[bytes]:
    while not stop() and (block := file.read(BLOCK_BYTES)):
        yield block


def pipe_blocks(pipe: Any, stop: Callable[[], bool]) -> Iterator[bytes]:
    """Whatever has arrived, or an empty block after a short wait. No byte is taken that is not passed on."""
    descriptor, ended = pipe.fileno(), False
    while not ended and not stop():
        block = bytearray()
        while len(block) < BLOCK_BYTES and _is_ready(descriptor, 0 if block else _WAIT_SECONDS):
            block += (piece := os.read(descriptor, BLOCK_BYTES))
            if ended := not piece:
                break
        yield bytes(block)


def _is_ready(descriptor: int, seconds: float) -> bool:
    if sys.platform == "win32":  # which cannot ask a pipe, so one read waits for each block
        return seconds > 0
    return bool(select.select([descriptor], [], [], seconds)[0])


def whole_lines(blocks: Iterator[bytes], encoding: str, stop: Callable[[], bool]) -> Iterator[str]:
    """For each block, the lines that it completes, each ending in a line feed.

    A last line needs no ending, unless the stream was stopped in the middle of it.
    """
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("surrogateescape"), True)
    rest = ""
    for block in blocks:
        text = rest + decoder.decode(block)
        end = text.rfind("\n") + 1
        rest = text[end:] if len(text) - end <= MAX_ROW_BYTES else UNREADABLE
        yield text[:end]
    if not stop() and (rest := rest + decoder.decode(b"", True)):
        yield rest.removesuffix("\n") + "\n"
