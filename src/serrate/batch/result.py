"""What a batch run returns."""

from __future__ import annotations

import copy
import dataclasses
import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from serrate.array.array import Array, Record
from serrate.operations.structure.concatenate import concatenate


@dataclasses.dataclass(frozen=True)
class Failure:
    """Rows that could not be read, and so are in no output.

    ``start`` and ``stop`` are None if the file could not be opened to find them.
    """

    dataset: str
    file: str
    start: int | None
    stop: int | None
    reason: str

    def __str__(self) -> str:
        rows = "" if self.stop is None else f", rows {self.start} to {self.stop - 1}"
        return f"{self.file}{rows}: {self.reason}"


@dataclasses.dataclass(frozen=True)
class RunReport:
    """An account of a run.

    Attributes:
        rows: For each dataset, the number of rows that its outputs were computed from.
        failures: What was skipped.
        reused: How many partitions came from the checkpoint, counting each stage's.
        partitions: How many there were in all, counted likewise.
        traces: How many times the analysis was called.
        backends: For each backend that was used, how many ``partitions`` and ``rows`` it ran, and
            the ``reason`` why it was chosen for the first of them.
    """

    rows: dict[str, int]
    failures: list[Failure]
    reused: int
    partitions: int
    traces: int
    backends: dict[str, dict[str, Any]]


class Result:
    """The computed ``outputs`` of each dataset, by name, and a ``report``."""

    def __init__(self, outputs: dict[str, Any], report: RunReport, per_row: Sequence[Any]) -> None:
        self.outputs, self.report, self._per_row = outputs, report, per_row

    def merged(self) -> Any:
        """Return the outputs added across the datasets, which are left as they are.

        Histograms, numbers and sums are added. Arrays of rows, sets and lists of paths are joined.
        Mappings are merged key by key, and other lists, tuples and dataclasses item by item.
        """
        return _merged([*self.outputs.values()], {id(x) for x in self._per_row}, "outputs")

    def __repr__(self) -> str:
        rows, failures = sum(self.report.rows.values()), len(self.report.failures)
        return f"<Result: {len(self.outputs):,} datasets, {rows:,} rows, {failures:,} failures>"


def _merged(values: Sequence[Any], per_row: Collection[int], where: str) -> Any:
    values = [value for value in values if value is not None]
    if not values:
        return None
    first = values[0]

    def inner(items: Sequence[Any], key: object) -> Any:
        return _merged(items, per_row, f"{where}[{key!r}]")

    def all_are(kind: Any) -> bool:
        return all(isinstance(value, kind) for value in values)

    if all_are(Mapping):
        merged: Any = copy.copy(first) if isinstance(first, dict) else {}
        for key in dict.fromkeys(key for value in values for key in value):
            merged[key] = inner([value[key] for value in values if key in value], key)
        return merged
    if all_are(list) and all(isinstance(item, str) for value in values for item in value):
        return [item for value in values for item in value]
    if all_are(list | tuple) and len(set(map(len, values))) == 1:
        items = [inner(column, k) for k, column in enumerate(zip(*values, strict=True))]
        return getattr(type(first), "_make", type(first))(items)
    if all_are(set | frozenset):
        return first.union(*values)
    if all_are(Array) and id(first) in per_row:
        return concatenate(values)
    if dataclasses.is_dataclass(first) and all_are(type(first)):
        merged = copy.copy(first)
        for name in (field.name for field in dataclasses.fields(first)):
            object.__setattr__(merged, name, inner([getattr(x, name) for x in values], name))
        return merged
    if all_are(str | bytes) and len(set(values)) == 1:
        return first
    try:
        if len(values) > 1 and isinstance(first, str | bytes | list | tuple | Record):
            raise TypeError(f"they are different {type(first).__name__} values")
        return functools.reduce(operator.add, values[1:], copy.deepcopy(first))
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TypeError(
            f"cannot add {where} across datasets: {cause}\nTake it from result.outputs instead."
        ) from error
