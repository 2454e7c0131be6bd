"""Write ROOT files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from serrate.array.operands import ArrayLike
from serrate.io.files.paths import PathLike
from serrate.io.root.format import require_uproot
from serrate.io.writing.write import Write, write


def to_root(
    array: ArrayLike,
    destination: PathLike,
    tree: str = "Events",
    *,
    overwrite: bool = False,
    compute: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Write | list[str]:
    """Write records as a flat TTree, one file a partition. This needs the ``root`` extra.

    Branches are named as in NanoAOD: ``Jet.pt`` is ``Jet_pt``, and ``nJet`` counts ``Jet``. So
    ``from_root(..., schema="nanoaod")`` puts the collections back together. A field may hold
    numbers, strings, lists of numbers, or records or lists of records of numbers. Nothing may
    be missing.

    Args:
        array: The rows to write.
        destination: A folder's path or URL. For an eager array, a name that ends in ``.root`` is
            a single file.
        tree: The name of the TTree.
        overwrite: Whether to replace what an earlier write left there.
        compute: Whether to write a lazy array at once, and not with other results.
        storage_options: Passed to the fsspec file system.

    Returns:
        The paths written, in order. For a lazy array, a lazy object that computes to them.

    Raises:
        FileExistsError: If something would be overwritten.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     files = sr.to_root(sr.Array([{"Jet": [{"pt": 50.0}]}, {"Jet": []}]), folder)
    ...     sr.from_root(files).fields
    ['nJet', 'Jet_pt']
    """
    require_uproot("writing")
    from serrate.io.root.writer import RootFormat

    if not isinstance(tree, str) or not tree.strip("/") or {*":;"} & {*tree}:
        raise TypeError(f'{tree!r} cannot name a tree\nGive a name with no : or ;, like "Events".')
    return write(array, RootFormat(tree), destination, overwrite, storage_options, compute)
