"""What each reducer does to groups of numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from serrate.layouts.layout import Layout, Leaf, Option
from serrate.layouts.regroup import Position
from serrate.layouts.segments import Segments
from serrate.nplikes.base import MISSING, Buffer, NumpyLike
from serrate.program.functions import BOOL, DType

# For each reducer: the primitive's reducer, and whether it is given the truth of the values.
_PRIMITIVE = {"any": ("max", True), "all": ("min", True), "count_nonzero": ("sum", True)}


@dataclass(frozen=True)
class Reducer:
    """One of sum, prod, min, max, argmin, argmax, any, all, count and count_nonzero.

    Attributes:
        mask_identity: Whether a group with no items gives None.
        initial: For min and max, a value that joins every group.
    """

    name: str
    mask_identity: bool = False
    initial: Any = None

    @property
    def primitive(self) -> str:
        """The reducer of the nplike that does the work."""
        return "sum" if self.name == "count" else _PRIMITIVE.get(self.name, (self.name,))[0]

    def numbers(self, items: Layout) -> Leaf:
        """Return the numbers that the primitive is given, or refuse the items' type."""
        xp = items.xp
        if not isinstance(items, Leaf):
            raise TypeError(
                f"cannot apply {self.name} to items of type {items.type}\n"
                "Select a field that holds numbers."
            )
        if self.name in _PRIMITIVE:
            return Leaf(xp, xp.astype(items.data, BOOL))
        if self.name != "count" and items.dtype.kind not in "biuf":
            raise NotImplementedError(f"{self.name} of {items.dtype} is not built yet")
        return items

    def partial(self, numbers: Leaf, groups: Segments) -> Buffer:
        """Return each group's result, at the precision in which it accumulates."""
        return (
            groups.counts if self.name == "count" else groups.reduce(self.primitive, numbers.data)
        )

    def finish(self, xp: NumpyLike, values: Buffer, counts: Buffer, dtype: DType) -> Layout:
        """Return partial results, for groups of some sizes and dtype, as final ones."""
        if self.name in ("sum", "prod") and dtype.kind == "f":
            values = xp.astype(values, dtype)
        if self.initial is not None:
            better = "minimum" if self.name == "min" else "maximum"
            values = xp.map(better, values, xp.astype(self.initial, dtype))
        result = Leaf(xp, values)
        return Option(xp.greater(counts, 0), result) if self.mask_identity else result

    def __call__(self, items: Layout, groups: Segments, position: Position | None) -> Layout:
        """Return one result for each group."""
        xp, numbers = items.xp, self.numbers(items)
        values = self.partial(numbers, groups)
        if self.name.startswith("arg") and position is not None:
            values = xp.take(position(), place_in_content(groups, values), MISSING)
        return self.finish(xp, values, groups.counts, numbers.dtype)


def place_in_content(groups: Segments, local: Buffer) -> Buffer:
    """Return positions within groups as positions among all their items, keeping missing ones."""
    xp = groups.xp
    return xp.where(xp.less(local, 0), MISSING, xp.add(groups.starts, local))
