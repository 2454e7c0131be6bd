"""Read ROOT files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from serrate.array.array import Array
from serrate.io.files.paths import Paths, find_files, listed
from serrate.io.reading.source import FileSource
from serrate.io.schema.registry import find_schema

PATH_AND_TREE = re.compile(r"(.+\.root(?:\.\d+)?):([^:]+)")


def from_root(
    paths: Paths | Mapping[Any, str | None],
    tree: str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    schema: str | None = None,
    defaults: Mapping[str, Any] | None = None,
    rows_per_partition: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Array:
    """Return the entries of a TTree or an RNTuple in ROOT files, as a lazy array.

    Only the first file is opened now, for its type. A computation reads just the branches it
    needs. Branches that uproot cannot read as arrays are left out. This needs the ``root`` extra.

    Args:
        paths: A path, glob, folder or URL, or a list of them. Each may name its own tree, as
            ``"file.root:Events"`` or in a ``{path: tree}`` mapping. Rows keep the order given;
            the files of a glob or a folder are sorted by name.
        tree: The tree of the paths that name none. By default the first file's only tree, or else
            ``"Events"``.
        columns: Dotted names or globs of the fields to keep in the array's type.
        schema: The name of a way to group flat branches, such as ``"nanoaod"``.
        defaults: Values for columns that some files lack, such as ``{"HLT.IsoMu24": False}``.
        rows_per_partition: Cut the first file, between baskets or clusters, into parts of about
            this many rows, and each other file into as many parts. By default, a hundredth of all
            the files' rows, within 250,000 to 2,000,000; or one partition a file if there are 100
            files or more.
        storage_options: Passed to the fsspec file system.

    Raises:
        UnreadableFileError: If a file is missing or damaged. For all but the first, this comes
            when the array is computed.

    >>> import tempfile, uproot
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with uproot.recreate(f"{folder}/a.root") as file:
    ...         file["Events"] = {"MET_pt": np.array([20.0, 35.0])}
    ...     sr.from_root(f"{folder}/a.root", schema="nanoaod").MET.pt.compute().to_list()
    [20.0, 35.0]
    """
    require_uproot("reading")
    from serrate.io.root.file import open_root

    arrange, finish = (None, None) if schema is None else find_schema(schema)
    files = find_files(_with_trees(paths, tree), (".root",), storage_options)
    source = FileSource("ROOT", open_root, files, columns, arrange, rows_per_partition, defaults)
    array = Array(source.trace())
    if finish is None:
        return array
    return finish(Array(array, attrs={"@describe": source.descriptions}))


def require_uproot(action: str) -> None:
    """Name the extra to install, if uproot is not there."""
    if find_spec("uproot") is None:
        raise ModuleNotFoundError(
            f"{action} ROOT files needs uproot\nInstall it with: pip install 'serrate[root]'",
            name="uproot",
        )


def _with_trees(
    paths: Paths | Mapping[Any, str | None], tree: str | None
) -> list[tuple[str, str | None]]:
    urls = listed(paths)
    if isinstance(paths, Mapping):
        pairs = list(zip(urls, paths.values(), strict=True))
    else:
        matches = [(url, PATH_AND_TREE.fullmatch(url)) for url in urls]
        pairs = [(match[1], match[2]) if match else (url, None) for url, match in matches]
    for name in (tree, *(name for _, name in pairs)):
        if not isinstance(name, str | None):
            raise TypeError(
                f"a tree's name must be a string, not {type(name).__name__}\n"
                'Give several files as one list: sr.from_root(["a.root", "b.root"], "Events").'
            )
    return [(url, name or tree) for url, name in pairs]
