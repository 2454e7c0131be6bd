"""Write ROOT files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.tracer import TYPETRACER
from serrate.io.files.paths import PathLike
from serrate.io.root.format import require_uproot
from serrate.io.writing.copied_columns import copied_columns
from serrate.io.writing.write import Write, write


def to_root(
    array: ArrayLike,
    destination: PathLike,
    tree: str = "Events",
    *,
    format: Literal["ttree", "rntuple"] | None = None,
    other_trees: bool | str | Sequence[str] = False,
    overwrite: bool = False,
    compute: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Write | list[str]:
    """Write records as a TTree or an RNTuple, one file a partition. This needs the ``root`` extra.

    Branches are named as in NanoAOD: ``Jet.pt`` is ``Jet_pt``, and ``nJet`` counts ``Jet``. So
    ``from_root(..., schema="nanoaod")`` puts the collections back together. In a TTree, a field may
    hold numbers, strings, lists of numbers, or records or lists of records of numbers, and nothing
    may be missing. A field that is copied from a file keeps its title.

    Args:
        array: The rows to write.
        destination: A folder's path or URL. For an eager array, a name that ends in ``.root`` is
            a single file.
        tree: The name of the tree.
        format: An RNTuple also holds nested lists and missing values. By default it is a TTree,
            unless that cannot hold some branches that were read from ROOT with no schema.
        other_trees: The trees to copy from the source files, each file's rows exactly once. True
            stands for whichever of ``Runs`` and ``LuminosityBlocks`` they have.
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
    from serrate.io.root.other_trees import other_trees_of
    from serrate.io.root.writer import RootFormat

    if not isinstance(tree, str) or not tree.strip("/") or {*":;"} & {*tree}:
        raise TypeError(f'{tree!r} cannot name a tree\nGive a name with no : or ;, like "Events".')
    if format not in (None, "ttree", "rntuple"):
        raise ValueError(f'format cannot be {format!r}\nUse "ttree" or "rntuple".')
    layout = to_layout(array)
    others = other_trees_of(layout, other_trees, tree)
    writer = RootFormat(tree, format, copied_columns(layout), layout.xp is not TYPETRACER, others)
    return write(array, writer, destination, overwrite, storage_options, compute)
