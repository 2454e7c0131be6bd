"""The distinct values of a flat layout, as the first of each group of equal ones."""

from __future__ import annotations

from serrate.algorithms.rows.arrangements import Grouped
from serrate.algorithms.rows.exchange import Side, prefers_exchange, rearranged
from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.rows.join import matches
from serrate.layouts.layout import Layout, Leaf, List, Record


class Unique:
    """The four results of ``np.unique``, for numbers or strings. NaN comes last.

    Each NaN counts as a distinct value, unless ``equal_nan``.
    """

    def __init__(self, values: Layout, equal_nan: bool) -> None:
        xp = values.xp
        numbers = Leaf(xp, row_numbers(xp, values.length))
        self._keys = _keys_of(values, numbers, equal_nan)
        rows = Record(xp, {"value": values, "number": numbers, "key": self._keys}, values.length)
        side = Side(self._keys, rows)
        side = side if prefers_exchange(side) else Side(*map(gather_rows, side))
        groups = rearranged(side, Grouped())
        assert isinstance(groups, List)
        early = groups.segments.reduced_early(groups.content, None)
        self._firsts: Record = early or groups.content.take(groups.segments.starts)  # type: ignore[assignment]
        self.values, self.index = self._firsts.field("value"), self._firsts.field("number")
        self.counts = Leaf(xp, groups.counts)

    def inverse(self) -> Layout:
        """Return the position of each value among the distinct ones."""
        xp = self.values.xp
        places = Leaf(xp, row_numbers(xp, self.values.length))
        found = matches(self._keys, Side(self._firsts.field("key"), places))
        return found.content.take(found.segments.starts)


def _keys_of(values: Layout, numbers: Leaf, equal_nan: bool) -> Layout:
    if not isinstance(values, Leaf) or values.dtype.kind not in ("c" if equal_nan else "fcmM"):
        return values
    xp, data = values.xp, values.data
    is_nan = xp.not_equal(data, data)
    parts = [xp.map(x, data) for x in ("real", "imag")] if values.dtype.kind == "c" else [data]
    if equal_nan:
        parts = [xp.where(is_nan, xp.dtype(x).type(0), x) for x in parts]
    else:
        parts.append(xp.where(is_nan, numbers.data, 0))
    fields = {str(k): Leaf(xp, x) for k, x in enumerate([is_nan, *parts])}
    return Record(xp, fields, values.length)
