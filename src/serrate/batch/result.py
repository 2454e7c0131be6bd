"""What a batch run returns."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from serrate.batch.merge import Part, merge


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

    def __init__(
        self, outputs: dict[str, Any], report: RunReport, origins: Mapping[str, Any]
    ) -> None:
        self.outputs, self.report, self._origins = outputs, report, origins

    def merged(self) -> Any:
        """Return the outputs for all the datasets together. Their own are left as they are.

        Sums, counts and histograms are added. Arrays of rows, sets and lists of paths are joined.
        Any other reduction, such as a maximum, a mean or a ratio of sums, is that of all the rows.
        Mappings are merged key by key, and other lists, tuples and dataclasses item by item.

        Raises:
            TypeError: If an output has no one value for all the datasets. It names the output.
        """
        parts = [Part(value, self._origins.get(name)) for name, value in self.outputs.items()]
        return merge(parts, "outputs")

    def __repr__(self) -> str:
        rows, failures = sum(self.report.rows.values()), len(self.report.failures)
        return f"<Result: {len(self.outputs):,} datasets, {rows:,} rows, {failures:,} failures>"
