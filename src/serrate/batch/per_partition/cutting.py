"""Cutting files into the chunks that coffea would.

A processor's answer can depend on its chunks: coffea's smearing, for one, takes its seed from them.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
import math
import uuid
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from serrate.batch.fileset.datasets import Steps
from serrate.batch.options import Options
from serrate.batch.result import Failure
from serrate.batch.scan import Scan
from serrate.execution.lazy_pickle import LazyPickle
from serrate.io.errors import MissingTreeError, UnreadableFileError, reading
from serrate.io.files.paths import File
from serrate.io.stored import Open

COFFEA_ROWS = 100_000
"""The default of coffea's ``chunksize``."""
_FILES_IN_A_TASK = 8


class Cutting(NamedTuple):
    """coffea's ``chunksize``, ``maxchunks`` and ``align_clusters``."""

    rows: int = COFFEA_ROWS
    most_chunks: int | None = None
    is_aligned: bool = False

    def steps(self, rows: int, boundaries: Sequence[int]) -> Steps:
        """Return the chunks of a file: equally long, unless they must end at its boundaries."""
        if not rows:
            return ((0, 0),)
        if self.is_aligned:
            starts = [0]
            for at in boundaries[:-1]:
                starts += [at] * (at >= starts[-1] + self.rows)
        else:
            starts = [*range(0, rows, math.ceil(rows / max(round(rows / self.rows), 1)))]
        return tuple(itertools.pairwise([*starts, rows]))


class Counted(NamedTuple):
    """A file's chunks, and the identifier that it holds."""

    steps: Steps
    uuid: str | None


def files_to_count(scan: Scan) -> list[Sequence[File]]:
    """Return the files whose chunks are not given, in groups that each make a task."""
    files = [file for file, steps in zip(scan.files, scan.steps, strict=True) if steps is None]
    return [files[k : k + _FILES_IN_A_TASK] for k in range(0, len(files), _FILES_IN_A_TASK)]


def count(work: LazyPickle[tuple[Open, Sequence[File], Options, Cutting]]) -> list[Counted | str]:
    """Return the chunks of each of some files, or why it is skipped."""
    open, files, options, cutting = work.open()

    def steps(file: File) -> Counted:
        with closing(open(file)) as stored, reading(file.name):
            boundaries = stored.boundaries() if cutting.is_aligned else ()
            return Counted(cutting.steps(stored.rows, boundaries), stored.uuid)

    found: list[Counted | str] = []
    for file in files:
        try:
            found.append(options.attempt(functools.partial(steps, file)))
        except (UnreadableFileError, MissingTreeError) as error:
            if not options.skips:
                raise
            found.append(error.reason)
    return found


def with_steps(
    scan: Scan, dataset: str, counted: Sequence[Counted | str], cutting: Cutting
) -> Scan:
    """Return a scan in which every file has its chunks, given what `count` found."""
    remaining, failures = iter(counted), list(scan.failures)
    kept: dict[File, Steps] = {}
    room, uuids = cutting.most_chunks, dict(scan.uuids)
    for file, given in zip(scan.files, scan.steps, strict=True):
        if room == 0:
            break
        found = Counted(given, uuids.get(file.name)) if given else next(remaining)
        if isinstance(found, str):
            failures.append(Failure(dataset, file.name, None, None, found))
            continue
        kept[file], uuids[file.name] = found.steps[:room], found.uuid
        room = room and room - len(kept[file])
    steps_of_files = list(kept.values())
    return scan._replace(
        files=[*kept], steps=steps_of_files, parts=[1] * len(kept), failures=failures, uuids=uuids
    )


def file_uuid(stored: str | None, name: str) -> uuid.UUID:
    """Return a file's own identifier, or else the one that coffea makes from its name."""
    from_name = hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()
    return uuid.UUID(stored or from_name)
