"""Looking at a source's files before any is read, for one type that fits them all.

Every file is looked at where that is cheap, and otherwise a spread of them. Each `Look` gives a
file's type and its number of rows. The `Survey` unifies the types, and cuts each file by its own
size. A file that was not looked at is checked all the same, by the task that reads it.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, NamedTuple

from dask.task_spec import Task

from serrate.execution.dask.submit import Tasks
from serrate.execution.lazy_pickle import LazyPickle
from serrate.io.errors import MissingTreeError, UnreadableFileError, is_transient, reading
from serrate.io.files.paths import File
from serrate.io.files.streams import compression_of
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.reading.partitions import Extent, count_parts, guess_rows, smallest_part
from serrate.io.schema.unify import Unifier
from serrate.io.stored import Open, StoredLeaf, inner_types, leaf_paths
from serrate.layouts.buffers import BufferKey, Path
from serrate.layouts.types import Type

_THREADS = 16
_MOST_IN_A_SPREAD = 50
_SPREAD_BYTES = 16 << 20
"""How much text is sampled, in all, from files that are too large to look at whole."""
_MOST_IN_A_TASK = 50
_LARGER_THAN_ANY = 1 << 62


class Look(NamedTuple):
    """What one file holds. The last two are found only for a source's first file.

    Attributes:
        is_whole: Whether the type is known to hold for all its rows.
        refused: The columns that cannot be read, with the reason for each.
        tree: The tree that was found, if it is a ROOT file.
    """

    type: Type
    is_whole: bool
    refused: Mapping[str, str]
    extent: Extent
    leaves: Mapping[Path, StoredLeaf]
    tree: str | None


class _Failure(NamedTuple):
    """A file that could not be looked at. If it never can be read, no row of it was missed."""

    is_whole: bool


class Survey(NamedTuple):
    """What is known of a source's files.

    Attributes:
        files: The files, each with its tree and its version.
        parts: How many partitions each is cut into.
        rows: About how many rows each has.
        type: The type of a stored row.
        in_some: The columns that only some of the files have.
        is_complete: Whether every row of every file is known to be of that type.
    """

    files: Sequence[File]
    parts: Sequence[int]
    rows: Sequence[float]
    type: Type
    leaves: Mapping[Path, StoredLeaf]
    refused: Mapping[str, str]
    in_some: frozenset[str]
    is_complete: bool


def survey(
    format: FileFormat,
    open: Open,
    files: Sequence[File],
    options: ReadOptions,
    scheduler: Any = None,
) -> Survey:
    """Look at some files. If the first is bad, raise; any other is left for its task to report."""
    files = _with_versions(files, options)
    sizes = [file.size() for file in files]
    if options.type is not None:
        budgets = {0: 0.0}
    elif options.scan == "all":
        budgets = dict.fromkeys(range(len(files)), math.inf)
    else:
        budgets = _budgets(format, files, sizes)
    on_workers = options.scan == "all" and options.type is None
    run = functools.partial(_on_workers, scheduler) if on_workers else _on_threads
    (first,) = run(open, [(files[0], budgets.pop(0))], options, True)
    assert isinstance(first, Look)
    if first.tree != files[0].tree:
        files = [dataclasses.replace(file, tree=file.tree or first.tree) for file in files]
    others = run(open, [(files[k], budget) for k, budget in budgets.items()], options, False)
    found = dict(zip([0, *budgets], [first, *others], strict=True))
    looks = {k: each for k, each in found.items() if isinstance(each, Look)}

    types = _distinct([x.type for x in looks.values() if x.extent.rows] or [first.type])
    type = options.row_type or _unifier(format, options)(types)
    names = [set(map(str, inner_types(each))) for each in types]
    leaves = first.leaves
    if type is not first.type:
        leaves = {
            path: leaves.get(path) or StoredLeaf(BufferKey(path, "data").column, _LARGER_THAN_ANY)
            for path in leaf_paths(type)
        }
    extents = [looks[k].extent if k in looks else Extent(size) for k, size in enumerate(sizes)]
    # In a text file whose first lines are bad, the later partitions may still be read.
    known_files = looks if format.most_bytes else found
    guesses = guess_rows(extents)
    return Survey(
        files,
        count_parts(guesses, options.rows_per_partition),
        [rows for rows, _ in guesses],
        type,
        leaves,
        {name: why for each in looks.values() for name, why in each.refused.items()},
        frozenset(set.union(*names) - set.intersection(*names)),
        len(known_files) == len(files) and all(each.is_whole for each in found.values()),
    )


def look(open: Open, options: ReadOptions, is_first: bool, file: File, most_bytes: float) -> Look:
    """Open a file, and return what it holds."""
    with closing(open(file)) as stored, reading(file.name):
        if (given := options.row_type) is None:
            type, is_whole = stored.sampled_type(most_bytes)
        else:
            type, is_whole = stored.type_for(given, {}), False
        most_parts = stored.count_parts(smallest_part(options.rows_per_partition))
        extent = Extent(file.size(), stored.likely_rows(), most_parts)
        leaves = stored.leaves(type) if is_first else {}
        return Look(type, is_whole, dict(stored.refused), extent, leaves, stored.file.tree)


def _budgets(
    format: FileFormat, files: Sequence[File], sizes: list[int | None]
) -> dict[int, float]:
    """Return the positions of the files to look at, and the most bytes to read from each."""
    total = sum(filter(None, sizes))
    if 0 < total <= format.most_bytes and len(files) <= format.most_files:
        # Compressed files share what the others leave, twice over, since their ratios differ.
        packed = {k: x or 0 for k, x in enumerate(sizes) if compression_of(files[k])}
        stored = sum(packed.values())
        ratio = 2 * (format.most_bytes - total + stored) / max(stored, 1)
        return {k: ratio * packed[k] if k in packed else math.inf for k in range(len(files))}
    chosen: Sequence[int] = range(len(files))
    if len(files) > format.most_files:
        # By name, so that the order in which the files were given matters as little as it can.
        order = sorted(chosen, key=lambda k: files[k].name)
        count = min(format.most_files, _MOST_IN_A_SPREAD)
        chosen = sorted({0, *(order[k * (len(files) - 1) // (count - 1)] for k in range(count))})
    return dict.fromkeys(chosen, _SPREAD_BYTES / len(chosen))


def _with_versions(files: Sequence[File], options: ReadOptions) -> list[File]:
    """Return the files with their versions, against which every task checks what it has read."""

    def attempt(file: File) -> File:
        try:
            return options.attempt(file.with_version)
        except UnreadableFileError:
            return file

    first = files[0].with_version()
    if all(file.is_local for file in files):
        return [first, *map(attempt, files[1:])]
    with ThreadPoolExecutor(4 * _THREADS, "serrate-look") as pool:
        return [first, *pool.map(attempt, files[1:])]


def _on_threads(
    open: Open, work: Sequence[tuple[File, float]], options: ReadOptions, is_first: bool
) -> list[Look | _Failure]:
    if is_first:
        return [look(open, options, True, *work[0])]
    seen: list[Type] = []

    def attempt(pair: tuple[File, float]) -> Look | _Failure:
        try:
            found = options.attempt(lambda: look(open, options, False, *pair))
        except (UnreadableFileError, MissingTreeError) as error:
            return _Failure(is_whole=not is_transient(error))
        # Thousands of files may have one wide type, which is then kept, and sent, only once.
        same = next((x for x in seen if x == found.type and x.fields == found.type.fields), None)
        seen.extend([] if same else [found.type])
        return found._replace(type=same or found.type)

    with ThreadPoolExecutor(_THREADS, "serrate-look") as pool:
        return list(pool.map(attempt, work))


def _on_workers(
    scheduler: Any,
    open: Open,
    work: Sequence[tuple[File, float]],
    options: ReadOptions,
    is_first: bool,
) -> list[Look | _Failure]:
    name, size = f"serrate-look-{uuid.uuid4().hex}", min(len(work) // 200 + 1, _MOST_IN_A_TASK)
    calls = [(open, work[k : k + size], options, is_first) for k in range(0, len(work), size)]
    tasks = {(name, k): Task((name, k), _task, LazyPickle(call)) for k, call in enumerate(calls)}
    batches = Tasks(tasks, list(tasks)).compute(scheduler=scheduler) if tasks else []
    return [each for batch in batches for each in batch]


def _task(call: LazyPickle[Any]) -> list[Look | _Failure]:
    return _on_threads(*call.open())


def _distinct(types: Sequence[Type]) -> list[Type]:
    found: list[Type] = []
    for each in types:
        if each not in found:
            found.append(each)
    return found


def _unifier(format: FileFormat, options: ReadOptions) -> Unifier:
    def is_optional(path: Path) -> bool:
        has_default = BufferKey(path, "data").column in (options.defaults or {})
        return format.allows_absent(options) and not has_default

    return Unifier(is_optional, format.makes_unions)
