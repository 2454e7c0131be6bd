"""What some partitions of a dataset have given: their output, and an account of how it went."""

from __future__ import annotations

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from serrate.array.value_requests import ValueRequest
from serrate.batch.per_partition.accumulate import accumulate
from serrate.batch.result import Failure
from serrate.io.writing.destination import Destination, Part


@dataclass
class Tally:
    """The result of one task, or of several together.

    Attributes:
        counts: The ``rows``, ``partitions``, ``calls``, ``reused``, ``bytes`` and ``seconds``.
        backends: How many partitions and rows each backend ran, by its name and the count's.
        reasons: Why each backend was chosen; and under ``"awkward"``, why coffea's events were.
        unsaved: How many partitions are not in the checkpoint, for each reason.
        staged: The parts that were written.
    """

    output: Any = None
    counts: Counter[str] = field(default_factory=Counter)
    backends: Counter[tuple[str, str]] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)
    request_calls: Counter[ValueRequest] = field(default_factory=Counter)
    request_seconds: Counter[ValueRequest] = field(default_factory=Counter)
    unsaved: Counter[str] = field(default_factory=Counter)
    columns: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    staged: list[tuple[Destination, Part]] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pool of processes uses plain pickle, which refuses a defaultdict of a lambda.
        return _unpickled, (cloudpickle.dumps(vars(self)),)


def _unpickled(encoded: bytes) -> Tally:
    return Tally(**cloudpickle.loads(encoded))


def combined(*tallies: Tally) -> Tally:
    """Return consecutive tallies as one."""
    return dataclasses.replace(account_of(*tallies), output=accumulate([x.output for x in tallies]))


def account_of(*tallies: Tally) -> Tally:
    """Return some tallies as one, without their outputs."""
    total = Tally()
    for each in tallies:
        for name, value in vars(each).items():
            if isinstance(value, Counter | set) and name != "output":
                getattr(total, name).update(value)
        total.reasons = each.reasons | total.reasons
        total.failures += each.failures
        total.staged += each.staged
    return total
