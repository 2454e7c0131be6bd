"""Read ROOT files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from serrate.array.array import Array
from serrate.io.files.paths import Paths
from serrate.io.reading.options import ReadOptions
from serrate.io.reading.read_files import read_files
from serrate.io.root.format import ROOT, require_uproot, with_trees
from serrate.io.schema.registry import SchemaName
from serrate.layouts.types import ArrayType, Type


def from_root(
    paths: Paths | Mapping[Any, str | None],
    tree: str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    schema: SchemaName | None = None,
    defaults: Mapping[str, Any] | None = None,
    rows_per_partition: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
    type: str | Type | ArrayType | None = None,
    scan: Literal["auto", "all"] = "auto",
) -> Array:
    """Return the entries of a TTree or an RNTuple in ROOT files, as a lazy array.

    The type is one that fits all the files, if there are up to 20, or else a spread of them.
    A computation reads just the branches it needs. Branches that cannot be read are left out. This
    needs the ``root`` extra.

    Args:
        paths: A path, glob, folder or URL, or a list of them. Each may name its own tree, as
            ``"file.root:Events"`` or in a ``{path: tree}`` mapping. Rows keep the order given;
            the files of a glob or a folder are sorted by name.
        tree: The tree of the paths that name none. By default the first file's only tree, or else
            ``"Events"``.
        columns: Dotted names or globs of the fields to keep in the array's type.
        schema: The name of a way to group flat branches, such as ``"nanoaod"``.
        defaults: Values for columns that some files lack, such as ``{"HLT.IsoMu24": False}``.
        rows_per_partition: Cut each file, between baskets or clusters, into parts of about this
            many rows. By default, a hundredth of all the files' rows, within 250,000 to 2,000,000.
        storage_options: Passed to the fsspec file system.
        type: The type of a stored row, such as ``"{x: float32, jets: var * {pt: float32}}"``. With
            it, no file but the first is opened now.
        scan: ``"all"`` has dask's workers look at every file for its type, however many there are.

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
    options = ReadOptions(
        columns, schema, defaults, rows_per_partition, storage_options, type, scan
    )
    return read_files(ROOT, with_trees(paths, tree), options)
