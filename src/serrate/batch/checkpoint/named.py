"""Finding the files and environment variables that the strings in a function might name.

Compiled code, such as ``pyarrow.csv.read_csv`` or C's ``getenv``, reads without Python seeing it.
But the name must have come from somewhere, and that is nearly always the function's constants and
captured values. It may have been put together from pieces:

    f"{folder}/sf_{year}.csv"      has the pieces  folder  "/sf_"  ".csv"

So a folder is joined with the other strings, and a piece that ends like a file's name stands for
every file that ends so. Likewise "tables/sf_" stands for every file that begins so. A library may
also look a name up in folders of its own, as LHAPDF does with a set's name. A file that is wrongly
included costs only a needless recomputation.
"""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator

from serrate.batch.checkpoint.dependencies import Dependency, files_under, has_extension, is_url

_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-\d.]*[a-z]|\[[^][]+\]|[*?]")


def named_by(strings: Iterable[str], packages: Iterable[str], ignored: str) -> list[Dependency]:
    """Return all that some strings might name, here and now, outside the folder ``ignored``."""
    names = set(strings)
    variables = {name for name in names if name in os.environ and name != "_"}
    names |= {os.environ[name] for name in variables}
    urls = set(filter(is_url, names))
    paths = {os.path.expanduser(os.path.expandvars(x)) for x in names - urls if x.strip("./")}
    paths |= set(_in_search_paths(paths, tuple(x.casefold() for x in packages)))
    # A web address may be only a citation. One that is really read is seen by the watcher.
    stored = [x for x in urls if not x.startswith("http") and has_extension(x)]
    return sorted(
        {Dependency("variable", name) for name in variables}
        | {Dependency("url", url) for url in stored if not _PLACEHOLDER.search(url)}
        # Python files are code, which counts by what it does and not by its text.
        | {Dependency("file", x) for x in _files(paths, ignored) if not x.endswith(".py")}
    )


def _in_search_paths(names: set[str], packages: tuple[str, ...]) -> Iterator[str]:
    """Yield what some names lead to in the places where some packages customarily keep data."""
    # Such as $LHAPDF_DATA_PATH, and share/LHAPDF in the environment.
    starts = tuple(f"{package}_" for package in packages)
    lists = [x for name, x in os.environ.items() if f"{name.casefold()}_".startswith(starts)]
    folders = [folder for each in lists for folder in each.split(os.pathsep)]
    share = glob.glob(os.path.join(glob.escape(sys.prefix), "share", "*"))
    folders += [x for x in share if os.path.basename(x).casefold() in packages]
    # In "NNPDF31/0", only the first part is a file's name.
    firsts = {name.partition("/")[0] for name in names} - {"", ".", ".."}
    for folder in filter(os.path.isdir, folders):
        yield from filter(os.path.exists, (os.path.join(folder, name) for name in firsts))


def _files(paths: set[str], ignored: str) -> Iterator[str]:
    folders = set(filter(os.path.isdir, paths))
    yield from filter(os.path.isfile, paths)
    pieces = {x for x in paths if not os.path.exists(x)}
    # The start of a template, such as "tables/{}.csv" or "tables/sf_", names a folder too.
    starts = {piece: _PLACEHOLDER.split(piece)[0] for piece in pieces}
    beside = {os.path.dirname(x) for x in paths if x.endswith(".py")}
    parents = set(map(os.path.dirname, starts.values()))
    searched = {x for x in parents if x.strip("./") and os.path.isdir(x)}

    joined: dict[str, set[str]] = {}
    for folder in folders | beside:
        for piece in paths:
            if os.path.exists(path := os.path.join(folder, piece.lstrip("/"))):
                joined.setdefault(folder, set()).add(path)
                pieces.discard(piece)
    endings = tuple({_PLACEHOLDER.split(x)[-1] for x in pieces if has_extension(x)} - {""})

    def ending_right(folder: str) -> list[str]:
        return [x for x in files_under(folder, ignored) if x.endswith(endings)] if endings else []

    for folder in (".", *beside) if endings else ():
        yield from (x.path for x in os.scandir(folder or ".") if x.name.endswith(endings))
    for folder in searched:
        yield from ending_right(folder)
    for piece, start in starts.items():
        if os.path.dirname(start) in searched and not has_extension(piece):
            for path in glob.glob(f"{glob.escape(start)}*"):
                yield from _files_at(path, ignored)
    for folder in folders | beside:
        found = [*joined.get(folder, ()), *(ending_right(folder) if folder in folders else ())]
        # With nothing to say which of a folder's files are meant, any of them may be.
        for path in found or ([folder] if folder in folders else []):
            yield from _files_at(path, ignored)


def _files_at(path: str, ignored: str) -> Iterable[str]:
    return files_under(path, ignored) if os.path.isdir(path) else [path]
