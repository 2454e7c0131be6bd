"""A JSON Lines file as blocks of whole lines, and where each block starts.

Partitions are cut at blocks, by bytes. To know the number of its first row, a partition needs the
lines before it counted, which is far quicker than parsing them. The counts are kept, and reading
adds to them, so a process goes through each file once.
"""

from __future__ import annotations

import codecs
import functools
import itertools
import threading
from bisect import bisect_left
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.io.files.paths import File
from serrate.io.files.streams import open_stream

BLOCK_BYTES = 1 << 20
_KEPT_INDEXES = 8


class Mark(NamedTuple):
    """The start of a block, and whether each row of the block before it is within braces."""

    row: int
    line: int
    byte: int
    follows_objects: bool = False


START = Mark(0, 1, 0)


class Block(NamedTuple):
    """Some whole lines. Each that is not blank is a row."""

    data: bytes
    start: Mark
    end: Mark

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.end.row - self.start.row

    @property
    def has_only_objects(self) -> bool:
        """Whether every row starts and ends with a brace.

        No value can then go over several lines, since inside one a comma would lie between those.
        """
        return self.end.follows_objects


def blocks(file: File, known: Sequence[Mark] = (START,)) -> Generator[Block, None, None]:
    """Yield a file's blocks from the first of some marks on, counting lines only past the last."""
    with open_stream(file) as stream:
        if known[0].byte:
            stream.seek(known[0].byte)
        for start, end in itertools.pairwise(known):
            yield Block(
                stream.read(end.byte - start.byte).removeprefix(codecs.BOM_UTF8), start, end
            )
        mark = known[-1]
        while (block := next_block(stream, mark, BLOCK_BYTES)) is not None:
            yield block
            mark = block.end


def next_block(stream: IO[bytes], start: Mark, size: int) -> Block | None:
    """Read so many bytes and the rest of their last line, or return None at the end."""
    if not (raw := stream.read(size) + stream.readline()):
        return None
    data = raw.removeprefix(codecs.BOM_UTF8)
    codes = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero(codes == ord("\n"))
    ends = breaks if data.endswith(b"\n") else np.append(breaks, len(codes))
    if has_only_objects := data.startswith(b"{") and _are_in_braces(codes, ends):
        rows = len(ends)
    else:
        lines = list(filter(None, map(bytes.strip, data.split(b"\n"))))
        rows, has_only_objects = len(lines), all(x[:1] == b"{" and x[-1:] == b"}" for x in lines)
    end = Mark(start.row + rows, start.line + len(breaks), start.byte + len(raw), has_only_objects)
    return Block(data, start, end)


def _are_in_braces(codes: NDArray[np.uint8], ends: NDArray[np.intp]) -> bool:
    """Return whether each line ends with a brace, and each but the first starts with one."""
    lasts = ends - 1 - (codes[ends - 1] == ord("\r"))
    return bool((codes[ends[:-1] + 1] == ord("{")).all() and (codes[lasts] == ord("}")).all())


class Index:
    """The starts of a file's blocks, as far as they have been needed. Threads share it."""

    def __init__(self, file: File) -> None:
        self._file, self._lock = file, threading.Lock()
        self.marks, self._is_complete = [START], False

    def mark_from(self, byte: float) -> Mark:
        """Return the start of the first block at or after a byte, or else the end of the file."""
        with self._lock:
            if not self._is_complete and self.marks[-1].byte < byte:
                for block in blocks(self._file, self.marks[-1:]):
                    self.marks.append(block.end)
                    if block.end.byte >= byte:
                        break
                else:
                    self._is_complete = True
        position = bisect_left(self.marks, byte, key=lambda mark: mark.byte)
        return self.marks[min(position, len(self.marks) - 1)]

    def blocks_from(self, mark: Mark) -> Generator[Block, None, None]:
        """Yield the blocks from a known start on, and remember any that are new."""
        with closing(blocks(self._file, self.marks[self.marks.index(mark) :])) as remaining:
            for block in remaining:
                # If another thread is counting just now, it is not worth waiting for.
                if self._lock.acquire(blocking=False):
                    if block.start == self.marks[-1]:
                        self.marks.append(block.end)
                    self._lock.release()
                yield block


@functools.lru_cache(_KEPT_INDEXES)
def index_of(file: File, version: object) -> Index:
    """Return the one index of a version of a file."""
    return Index(file)
