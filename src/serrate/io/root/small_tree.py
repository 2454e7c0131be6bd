"""Reading all of a small tree, such as ``Runs``, within a task."""

from __future__ import annotations

import dataclasses

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.worker.tiles import Nesting, join, with_masks
from serrate.io.errors import MissingTreeError
from serrate.io.files.paths import File
from serrate.io.reading.options import ReadOptions
from serrate.io.reading.reader import FilePartition
from serrate.io.reading.source import FileSource
from serrate.io.reading.survey import survey
from serrate.io.root.format import ROOT
from serrate.io.stored import keys_in
from serrate.layouts.buffers import blank, from_buffers
from serrate.layouts.layout import Layout


def find_tree(file: File, name: str) -> FileSource | None:
    """Return one of a file's trees as a source, or None if it has no tree of that name."""
    files, options = [dataclasses.replace(file, tree=name)], ReadOptions()
    open = ROOT.opener(files, options)
    try:
        return FileSource(ROOT, open, survey(ROOT, open, files, options), options)
    except MissingTreeError:
        return None


def read_tree(tree: FileSource) -> Layout:
    """Return all the rows of what `find_tree` found."""
    keys = keys_in(tree.type)
    chunks = list(tree.reader(keys)(FilePartition(tree.files[0], 0, 1), lambda rows: 0))
    if not chunks:
        return blank(NUMPY, tree.type, 0)
    nesting = Nesting(keys)
    whole = with_masks(nesting, join(nesting, chunks), keys)
    return from_buffers(
        NUMPY, tree.type, whole.rows, lambda key, *_: np.asarray(whole.buffers[key])
    )
