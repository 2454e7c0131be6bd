"""`sr.to_dask_dataframe`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from dask.delayed import delayed

from serrate.algorithms.structure.fields import get_field
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.python.to_python import to_python
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, Record, unmask
from serrate.layouts.time_zones import rules_of, zone_of


def to_dask_dataframe(array: ArrayLike) -> Any:
    """Return an array as a `dask.dataframe`, row for row and partition for partition.

    Each field is a column, with nested records spelled ``"MET.pt"``; an array without fields has
    one column, ``"values"``. Every field is read, so select first. Lists are refused: flatten them
    to get a row for each item. The index starts at zero in each partition. This needs pandas.

    >>> jets = sr.Array([[{"flavour": 5, "pt": 40.0}, {"flavour": 5, "pt": 20.0}], []])
    >>> frame = sr.to_dask_dataframe(sr.flatten(jets.repartition(npartitions=2)))
    >>> frame.groupby("flavour").pt.mean().compute().to_dict()
    {5: 30.0}
    """
    try:
        import dask.dataframe as dd
    except ImportError as error:
        raise ImportError(
            f"a data frame needs pandas: {error}\nInstall it with: pip install 'dask[dataframe]'"
        ) from error

    whole = Array(array)
    meta = _frame(blank(NUMPY, to_layout(whole).type, 0))
    return dd.from_delayed(
        [delayed(_frame, pure=True)(x) for x in whole._to_delayed("dataframe")], meta
    )


def _frame(rows: ArrayLike) -> Any:
    import pandas as pd

    return pd.DataFrame({name: _series(name, x) for name, x in _columns(to_layout(rows), ())})


def _columns(layout: Layout, path: tuple[str, ...]) -> Iterator[tuple[str, Layout]]:
    if isinstance(unmask(layout)[1], Record):
        for name in layout.type.fields:
            yield from _columns(get_field(layout, name), (*path, name))
    else:
        yield ".".join(path) or "values", layout


def _series(name: str, layout: Layout) -> Any:
    import pandas as pd

    valid, content = unmask(layout)
    if content.is_string:
        is_text = content.parameters["__array__"] == "string"
        return pd.Series(to_python(layout), dtype="string" if is_text else object)
    if not isinstance(content, Leaf):
        raise ValueError(
            f"a data frame cannot hold the column {name!r}, of type {layout.type}\n"
            "Leave it out, reduce it, or get a row for each item with sr.flatten."
        )
    data = content.data
    if (zone := zone_of(content.parameters)) is not None:
        times = pd.Series(data).dt.tz_localize("UTC").dt.tz_convert(rules_of(zone))
        return times if valid is None else times.where(valid)
    if valid is None:
        return pd.Series(data)
    if data.dtype.kind in "cmM":
        return pd.Series(data).where(valid)
    # pandas has no nullable float16.
    column = pd.array(data.astype(np.float32) if data.dtype == np.float16 else data)
    column[~valid] = pd.NA
    return pd.Series(column)
