"""What a batch run returns."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from serrate.batch.merge import Part, merge

_LEVELS = {
    "trace": "The analysis ran as one trace, which is the fastest way",
    "deferred": "The analysis was called for each partition",
    "awkward": "The analysis was called for each partition, on coffea's own events",
}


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
class SlowLine:
    """A line of the analysis that asked for values, or that Awkward had to run.

    Attributes:
        line: Its file, number and text. Empty if no one line is at fault.
        instead: What to use there, so as to stay in one trace.
        seconds: The time of all its ``calls``, which includes the pending work that they set off.
    """

    line: str
    what: str
    instead: str
    calls: int
    seconds: float

    def __str__(self) -> str:
        cost = f"{self.seconds:.3g} s in {self.calls:,} call{'s' * (self.calls != 1)}"
        return f"{self.line or 'the analysis'}\n    {cost}, to {self.what}. Use {self.instead}."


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
        level: ``"trace"`` if the analysis was traced for whole datasets, ``"deferred"`` if it was
            called for each partition, and ``"awkward"`` if some of those had coffea's own events.
        reason: Why the level is not ``"trace"``.
        slow_lines: The lines that stand in the way of one trace, the slowest first.
        sums: For each dataset, the values of ``sums=`` that its analysis was given.
    """

    rows: dict[str, int]
    failures: list[Failure]
    reused: int
    partitions: int
    traces: int
    backends: dict[str, dict[str, Any]]
    level: str = "trace"
    reason: str | None = None
    slow_lines: list[SlowLine] = dataclasses.field(default_factory=list)
    sums: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)

    def advice(self, most_lines: int = 10) -> str:
        """Return which level ran and why, and the slowest lines with what to write instead."""
        lines = [_LEVELS[self.level] + (f", because {self.reason}" if self.reason else ".")]
        lines += [f"  {line}" for line in self.slow_lines[:most_lines]]
        if (more := len(self.slow_lines) - most_lines) > 0:
            lines.append(f"  The report's slow_lines has {more:,} more.")
        return "\n".join(lines)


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
        If the analysis was called for each partition, datasets merge as its partitions did.

        Raises:
            TypeError: If an output has no one value for all the datasets. It names the output.
        """
        parts = [Part(value, self._origins.get(name)) for name, value in self.outputs.items()]
        return merge(parts, "outputs")

    def __repr__(self) -> str:
        rows, failures = sum(self.report.rows.values()), len(self.report.failures)
        return f"<Result: {len(self.outputs):,} datasets, {rows:,} rows, {failures:,} failures>"
