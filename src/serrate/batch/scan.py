"""What a worker finds out about a dataset before it is run: its files, and their columns."""

from __future__ import annotations

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

from serrate.batch.checkpoint.hashing import digest
from serrate.batch.fileset.datasets import Dataset, Steps
from serrate.batch.options import Options
from serrate.batch.partitions import DatasetPartition, RowRange
from serrate.batch.result import Failure
from serrate.batch.versions import require_version
from serrate.execution.lazy_pickle import LazyPickle
from serrate.io.errors import MissingTreeError, UnreadableFileError, reading
from serrate.io.files.paths import File, find_files
from serrate.io.formats import SUFFIXES, format_of
from serrate.io.reading.options import FileFormat
from serrate.io.reading.reader import FilePartition
from serrate.io.reading.survey import Survey, look, survey
from serrate.io.root.format import ROOT
from serrate.io.stored import Open

T = TypeVar("T")

_MOST_WITHOUT_TREE = 3
"""If this many files lack the tree before one is found that has it, its name is taken as wrong."""


class Columns(NamedTuple):
    """What a dataset's files hold."""

    format: FileFormat
    open: Open
    survey: Survey

    def digest(self) -> str:
        """Return what is the same for datasets that can share their readers."""
        found = self.survey
        facts = (
            self.format.name,
            found.type,
            sorted(found.in_some),
            found.refused,
            found.is_complete,
        )
        return hashlib.sha256(repr(facts).encode() + digest(self.open)).hexdigest()


class Scan(NamedTuple):
    """What scanning found out about a dataset.

    Attributes:
        steps: For each file, the ranges of rows to read, or None to read all of it.
        parts: For each file, how many partitions to cut it into, if it has no ranges.
        columns: None if no file can be read. The client unpickles only one for each ``schema``.
        schema: A digest that is the same for datasets with the same format and columns.
        failures: The files that were found to be bad, and so are not among the partitions.
        uuids: The identifiers that the files hold, by name, if they were opened to be cut.
        rows: About how many rows each file has, by name.
    """

    files: Sequence[File]
    steps: Sequence[Steps | None]
    parts: Sequence[int]
    columns: LazyPickle[Columns] | None
    schema: str
    failures: Sequence[Failure]
    uuids: Mapping[str, str | None] = {}
    rows: Mapping[str, float] = {}

    def partitions(self) -> list[DatasetPartition]:
        """Return the partitions."""
        partitions: list[DatasetPartition] = []
        for file, steps, parts in zip(self.files, self.steps, self.parts, strict=True):
            if steps is None:
                partitions += [FilePartition(file, k, parts) for k in range(parts)]
            else:
                partitions += [RowRange(file, *rows) for rows in steps]
        return partitions

    def of_all_files(self, options: Options, scheduler: Any) -> Scan:
        """Return the scan with the type of every file, which the workers look at."""
        if self.columns is None or (known := self.columns.open()).survey.is_complete:
            return self
        found = survey(known.format, known.open, known.survey.files, options, scheduler)
        # By name, since a file system that has been to a worker and back is another object.
        parts = {(x.name, x.tree): n for x, n in zip(found.files, found.parts, strict=True)}
        columns, own = known._replace(survey=found), [parts[x.name, x.tree] for x in self.files]
        return self._replace(parts=own, columns=LazyPickle(columns), schema=columns.digest())


def scan(pickled: LazyPickle[tuple[Dataset, Options]], version: str) -> Scan:
    """List a dataset's files, and look at them for their type."""
    require_version(version)
    dataset, options = pickled.open()
    try:
        return _Scanner(dataset, options).scan()
    except Exception as error:
        error.add_note(f"This was while scanning the dataset {dataset.name!r}.")
        raise


class _Scanner:
    def __init__(self, dataset: Dataset, options: Options) -> None:
        self._dataset, self._options = dataset, options
        self._failures: dict[File, Failure] = {}
        self._listed = self._list()
        self._format = _format_of([file for file, _ in self._listed])

    def scan(self) -> Scan:
        listed = self._listed[: self._options.max_files]
        by_tree: dict[str | None, list[File]] = {}
        for file, _ in listed:
            by_tree.setdefault(file.tree, []).append(file)
        # One file for each tree that is named, so that a wrong name is found now.
        found = [self._first_sound(files) for files in by_tree.values()]
        if (open := next(filter(None, found), None)) is None:
            return Scan([], [], [], None, "", list(self._failures.values()))
        sound = [(file, steps) for file, steps in listed if file not in self._failures]
        # Looking at all files takes more tasks, which only the client can submit.
        options = dataclasses.replace(self._options, scan="auto")
        seen = self._retrying(survey, self._format, open, [file for file, _ in sound], options)
        listed = [(file, steps) for file, (_, steps) in zip(seen.files, sound, strict=True)]
        _require_distinct(listed)
        parts = dict(zip(seen.files, seen.parts, strict=True))
        if self._options.max_rows is not None:
            listed = self._limited(listed, open, parts, self._options.max_rows)
        files, steps = [file for file, _ in listed], [steps for _, steps in listed]
        columns, failures = Columns(self._format, open, seen), list(self._failures.values())
        own = [parts[file] for file in files]
        rows = {file.name: count for file, count in zip(seen.files, seen.rows, strict=True)}
        return Scan(files, steps, own, LazyPickle(columns), columns.digest(), failures, rows=rows)

    def _list(self) -> list[tuple[File, Steps | None]]:
        listed: list[tuple[File, Steps | None]] = []
        for url, tree, steps, _ in self._dataset.entries:
            files = self._retrying(find_files, [(url, tree)], SUFFIXES, self._storage)
            listed += [(file, steps) for file in files]
        _require_distinct(listed)
        return listed

    @property
    def _storage(self) -> dict[str, object]:
        return dict(self._options.storage_options or {})

    def _retrying(self, function: Callable[..., T], *arguments: object) -> T:
        return self._options.attempt(lambda: function(*arguments))

    def _give_up(self, file: File, error: UnreadableFileError | MissingTreeError) -> None:
        if not self._options.skips:
            raise error
        self._failures[file] = Failure(self._dataset.name, file.name, None, None, error.reason)

    def _first_sound(self, files: Sequence[File]) -> Open | None:
        """Return what opens the files, having given up on any before the first that opens."""
        without_tree: list[MissingTreeError] = []
        for file in files:
            try:
                return self._retrying(self._tried, file)
            except (UnreadableFileError, MissingTreeError) as error:
                self._give_up(file, error)
                without_tree += [error] if isinstance(error, MissingTreeError) else []
            if len(without_tree) == _MOST_WITHOUT_TREE:
                break
        if without_tree:
            raise without_tree[0]
        return None

    def _tried(self, file: File) -> Open:
        sound = [each for each, _ in self._listed if each not in self._failures]
        open = self._format.opener(sound, self._options)
        look(open, self._options, True, file, 0)
        return open

    def _limited(
        self,
        listed: Sequence[tuple[File, Steps | None]],
        open: Open,
        parts: Mapping[File, int],
        most: int,
    ) -> list[tuple[File, Steps | None]]:
        """Return the files and steps that hold a dataset's first rows."""
        kept: list[tuple[File, Steps | None]] = []
        for file, steps in listed:
            try:
                steps = steps or self._retrying(_steps, open, file, parts[file])
            except (UnreadableFileError, MissingTreeError) as error:
                self._give_up(file, error)
                continue
            own = []
            for start, stop in steps:
                if most:
                    own.append((start, min(stop, start + most)))
                    most -= own[-1][1] - start
            kept.append((file, tuple(own)))
            if not most:
                break
        return kept


def _steps(open: Open, file: File, parts: int) -> Steps:
    with closing(open(file)) as stored, reading(file.name):
        return tuple(FilePartition(file, k, parts).rows(stored) for k in range(parts))


def _require_distinct(listed: Sequence[tuple[File, Steps | None]]) -> None:
    names = {file.identity(): file.name for file, _ in listed}
    if len(names) < len(listed):
        name = names[Counter(file.identity() for file, _ in listed).most_common(1)[0][0]]
        raise ValueError(
            f"{name} is listed twice, so its rows would be counted twice\n"
            "List it once, and see that no glob, folder or link leads to it too."
        )


def _format_of(files: Sequence[File]) -> FileFormat:
    examples: dict[FileFormat, str] = {}
    for file in files:
        if (format := format_of(file)) is not None:
            examples.setdefault(format, file.name)
    if len(examples) > 1:
        raise ValueError(
            f"{' and '.join(examples.values())} are of different formats\n"
            "Give each format a dataset of its own."
        )
    if not examples and not any(file.tree for file in files):
        raise ValueError(
            f"cannot tell the format of {files[0].name} from its suffix\n"
            "Use .root, .parquet, .json or .jsonl files, or name a tree if it is a ROOT file."
        )
    return next(iter(examples), ROOT)
