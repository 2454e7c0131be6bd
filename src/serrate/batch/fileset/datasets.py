"""Filesets, in the forms that coffea takes, as checked datasets."""

from __future__ import annotations

import difflib
import hashlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from serrate.batch.fileset.file import load
from serrate.io.files.paths import PathLike
from serrate.io.root.format import PATH_AND_TREE

Fileset: TypeAlias = Mapping[str, Any] | PathLike
Steps: TypeAlias = tuple[tuple[int, int], ...]

# coffea's forms, preloads, row counts and UUIDs are accepted but ignored: the files themselves are
# read.
_DATASET_KEYS = ("files", "treename", "metadata", "form", "compressed_form", "preload")
_FILE_KEYS = ("object_path", "steps", "num_entries", "uuid")
_LONGEST_FOLDER = 120


class Entry(NamedTuple):
    """A path, glob or folder, with its tree and the ranges of rows to read, if those are given.

    Attributes:
        as_written: The path before it was made absolute.
    """

    url: str
    tree: str | None
    steps: Steps | None
    as_written: str


class Dataset(NamedTuple):
    """Some files that are analysed together.

    Attributes:
        folder: A name for it that is safe in a path.
        names: For each path that was made absolute, what the fileset had.
    """

    name: str
    folder: str
    entries: Sequence[Entry]
    metadata: Mapping[str, Any]
    names: Mapping[str, str]


def read_fileset(fileset: Fileset, tree: str | None = None) -> list[Dataset]:
    """Return the datasets of a mapping, or of a JSON or YAML file. No data file is touched."""
    content = load(fileset) if isinstance(fileset, str | os.PathLike) else fileset
    if not isinstance(content, Mapping) or not content:
        raise ValueError(
            f"the fileset is {_words(content)}, and so names no dataset\n"
            'Give a mapping such as {"ttbar": ["a.root", "b.root"]}.'
        )
    for name in content:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a dataset cannot be named {name!r}\nGive some text, in quotes.")
    folders = folder_names(content)
    return [_dataset(name, folders[name], given, tree) for name, given in content.items()]


def folder_names(names: Iterable[str]) -> dict[str, str]:
    """Return a safe folder name for each name, distinct even on a case-blind file system."""
    plain = {
        name: re.sub(r"[^\w.+-]|^[._-]|\.$", "+", name, flags=re.ASCII)[:_LONGEST_FOLDER]
        for name in names
    }
    uses = Counter(name.lower() for name in plain)
    # No name that is kept has a tilde, so none can pass for one that was changed.
    return {
        name: name
        if safe == name and uses[name.lower()] == 1
        else f"{safe}~{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}"
        for name, safe in plain.items()
    }


def _dataset(name: str, folder: str, given: Any, tree: str | None) -> Dataset:
    where = f"dataset {name!r}"
    if not isinstance(given, Mapping):
        given = {"files": given}
    _require_known(given, _DATASET_KEYS, where)
    files, metadata = given.get("files"), given.get("metadata")
    if metadata is None:
        metadata = {}
    if not isinstance(metadata, Mapping):
        raise ValueError(
            f'the metadata of {where} is {_words(metadata)}\nGive a mapping, like {{"xsec": 1}}.'
        )
    if metadata.get("dataset", name) != name:
        raise ValueError(
            f"the metadata of {where} calls it {metadata['dataset']!r}\n"
            'Use another key: "dataset" is always the name in the fileset.'
        )
    if isinstance(files, str | os.PathLike):
        files = [files]
    if not isinstance(files, Mapping | list | tuple) or not files:
        raise ValueError(
            f'{where} has no files\nGive "files" a list of paths, or a mapping from path to tree.'
        )
    tree = _tree(given.get("treename"), where) or tree
    pairs = files.items() if isinstance(files, Mapping) else ((path, None) for path in files)
    entries = [_entry(path, details, tree, where) for path, details in pairs]
    names = {entry.url: entry.as_written for entry in entries if entry.url != entry.as_written}
    return Dataset(name, folder, entries, {"dataset": name, **metadata}, names)


def _entry(path: Any, details: Any, tree: str | None, where: str) -> Entry:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"{where} lists {path!r} among its files\nGive a path, glob or URL.")
    url, steps = os.fspath(path), None
    if match := PATH_AND_TREE.fullmatch(url):
        url, tree = match[1], match[2]
    if isinstance(details, Mapping):
        where = f"{url} in {where}"
        _require_known(details, _FILE_KEYS, where)
        details, steps = details.get("object_path"), _steps(details.get("steps"), where)
    return Entry(absolute(url), _tree(details, where) or tree, steps, url)


def absolute(url: str) -> str:
    """Return a path that means the same to a worker, whose current folder may be another."""
    if "://" in url:
        return url
    return os.path.abspath(os.path.expanduser(url)) + "/" * url.endswith("/")


def _tree(name: Any, where: str) -> str | None:
    if not isinstance(name, str | None):
        raise ValueError(f"{where} gives {name!r} as a tree\nGive the tree's name.")
    return name


def _steps(given: Any, where: str) -> Steps | None:
    if given is None:
        return None
    pairs = [given] if _is_range(given) else given
    if not isinstance(pairs, list | tuple) or not all(map(_is_range, pairs)):
        raise ValueError(
            f"the steps of {where} are not ranges of rows\n"
            "Give pairs of a start and a stop, such as [[0, 1000], [1000, 1500]]."
        )
    steps = tuple((int(start), int(stop)) for start, stop in pairs)
    for first, second in itertools.pairwise(sorted(steps)):
        if second[0] < first[1]:
            raise ValueError(
                f"the steps {list(first)} and {list(second)} of {where} overlap\n"
                "List each row once, or it would be counted twice."
            )
    return steps or ((0, 0),)


def _is_range(pair: Any) -> bool:
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        return False
    are_integers = all(isinstance(x, Integral) and not isinstance(x, bool) for x in pair)
    return are_integers and bool(0 <= pair[0] <= pair[1])


def _require_known(given: Mapping[Any, Any], known: Sequence[str], where: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"Its keys may be {list(known)}."
            raise ValueError(f"{where} has the unknown key {key!r}\n{remedy}")


def _words(value: object) -> str:
    return f"a {type(value).__name__}" if value else "empty"
