"""What a reader asks whether some rows can be skipped, by their statistics or by a few columns."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from serrate.backends.interpreter import interpret
from serrate.execution.plan.plan import Stage, codes_in
from serrate.execution.skipping.bounds import EITHER, ONE, ZERO, Bounds, Given, Ranges
from serrate.execution.skipping.cuts import Cuts
from serrate.execution.source import Bulk, Chunk, Dictionary
from serrate.execution.worker.dictionaries import (
    coded_keys,
    dictionary_values,
    resolve_codes,
    without_codes,
)
from serrate.execution.worker.tiles import Cutter, Nesting, with_masks
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.ir.node import Node
from serrate.ir.program import Program, walk
from serrate.layouts.buffers import BufferKey, Items, Path

Statistics: TypeAlias = Mapping[BufferKey, Bounds | bytes]
"""What is known of some rows' buffers.

Bounds need not hold under a missing value, since no result depends on what lies there. The counts
of a column of strings may have the one string that all of them are.
"""

_MOST_CUTS = 64
_MOST_TESTED_NODES, _MOST_NODES_WITH_LISTS = 150, 28
_MOST_CASES = 3
_MOST_MEMORY = 256 << 20
# Shares of a stage's input: the most that is ever read twice, and the most with no sign of a gain.
_CHEAP, _NEARLY_FREE = 1 / 2, 1 / 8
_ITEMS_IN_A_LIST = 4


def statistics_of_one(one: Mapping[BufferKey, Any], keys: Iterable[BufferKey]) -> Statistics:
    """Return the statistics of copies of one item, given all its buffers but any true masks."""
    found: dict[BufferKey, Bounds | bytes | None] = {}
    paths = {key.path for key in one}
    for key in keys:
        if key.role == "valid" and key.path in paths:
            found[key] = Bounds.of(one[key]) if key in one else ONE
        elif key.role == "data" and key in one:
            found[key] = Bounds.of(one[key])
        elif key.role == "counts" and len(one.get(key, ())) == 1:
            found[key] = one[BufferKey((*key.path, Items()), "data")].tobytes()
    return {key: x for key, x in found.items() if x is not None}


class Tests:
    """How the rows of one stage can be tested, which is the same for all its tasks.

    Attributes:
        bounded: The cuts that statistics may prove false, by bit.
        statistics_keys: The buffers whose statistics could do that.
        tested: The cuts that are cheap enough to compute first, by bit.
        tested_keys: The buffers that those need.
        is_nearly_free: Whether those are worth reading first, even if it seldom pays.
    """

    def __init__(self, program: Program, varying: Collection[Hashable]) -> None:
        # The stand-in has no dictionary. But a cut is bounded through one if a string is constant.
        plain, marked = resolve_codes(program, ()), {}
        if plain is not program:
            masks = [x for x in program.nodes if x.dtype == BOOL and x.length is not None]
            marked = dict(zip(resolve_codes(Program(masks), ()).outputs, masks, strict=True))
        self.cuts = cuts = Cuts(plain, varying)
        self._ranges: dict[frozenset[Path], Ranges] = {}

        first = dict(itertools.islice(cuts.masks.items(), _MOST_CUTS))
        first = first if cuts.suffice(_bits(first)) else {}
        self.bounded = {bit: marked.get(mask, mask) for bit, mask in first.items()}
        strings = [x.path for x in codes_in(Program(self.bounded.values()))]
        found = self.ranges(frozenset()).inputs if self.bounded else []
        self.statistics_keys = [
            *dict.fromkeys(x for x in found if x.role in ("data", "valid")),
            *(BufferKey(path, "counts") for path in strings),
        ]

        self.tested: dict[int, Node] = {}
        self.tested_keys: dict[BufferKey, DType] = {}
        whole = _weight(_inputs(plain.nodes)) if first else 0
        needed = {bit: walk([mask]) for bit, mask in first.items()}
        for bit in sorted(needed, key=lambda bit: len(needed[bit])):
            keys = self.tested_keys | _inputs(needed[bit])
            has_lists = any(x.op in ("reduce", "expand") for x in needed[bit])
            most = _MOST_NODES_WITH_LISTS if has_lists else _MOST_TESTED_NODES
            if len(needed[bit]) <= most and _weight(keys) <= _CHEAP * whole:
                self.tested[bit], self.tested_keys = cuts.masks[bit], keys
        if not cuts.suffice(_bits(self.tested)):
            self.tested, self.tested_keys = {}, {}
        self.is_nearly_free = _weight(self.tested_keys) <= _NEARLY_FREE * whole
        self.program = Program(self.tested.values())

    def ranges(self, coded: frozenset[Path]) -> Ranges:
        """Return what bounds the cuts, if some strings come as codes."""
        if coded not in self._ranges:
            self._ranges[coded] = Ranges(
                resolve_codes(Program(self.bounded.values()), coded).outputs
            )
        return self._ranges[coded]


def tests_of(stage: Stage) -> Tests | None:
    """Return how a stage's rows can be tested, unless it needs them all."""
    tests = _tests(stage.program, frozenset(stage.carries)) if stage.is_tiled else None
    return tests if tests is not None and (tests.bounded or tests.tested) else None


_tests = functools.lru_cache(maxsize=16)(Tests)


class Screen:
    """A task's `Bulk`, through which a reader can also learn which rows it may skip.

    Each test returns the stand-in for rows that need not be read, or else None.
    """

    def __init__(self, bulk: Bulk, stage: Stage, arguments: Mapping[Hashable, Any]) -> None:
        self._bulk, self._stage, self._arguments = bulk, stage, arguments
        self._given: dict[Hashable, Given | None] = {}

    def __call__(self, rows: int) -> int:
        return self._bulk(rows)

    @functools.cached_property
    def tests(self) -> Tests | None:
        """What there is to test. It is worked out only for a reader that can skip."""
        return tests_of(self._stage)

    def by_statistics(self, statistics: Statistics) -> Program | None:
        """Test some rows by what is known of their ``statistics_keys``."""
        assert self.tests is not None
        strings = {key.path: x for key, x in statistics.items() if isinstance(x, bytes)}
        ranges = self.tests.ranges(frozenset(strings))
        if (given := self._values(ranges, strings)) is None:
            return None
        known: dict[Hashable, Bounds] = {BufferKey(path, "codes"): ZERO for path in strings}
        known.update({key: x for key, x in statistics.items() if isinstance(x, Bounds)})
        # A mask keeps the rows in which it is missing, and a later one may drop them. Any row could
        # be a tile by itself, so a cut counts as false if it is so in every kind of row.
        above = {
            key.path[:depth]
            for key in statistics
            for depth in range(len(key.path) + 1)
            if key.role != "valid"
        }
        mixed = [
            key
            for key in ranges.inputs
            if key.role == "valid" and key.path in above and not _depth(key.path)
            if known.get(key, EITHER) == EITHER
        ][:_MOST_CASES]
        false = _bits(self.tests.bounded)
        for case in itertools.product((ONE, ZERO), repeat=len(mixed)):
            known.update(zip(mixed, case, strict=True))
            false &= _bits(itertools.compress(self.tests.bounded, ranges.false_masks(known, given)))
            if not self.tests.cuts.suffice(false):
                return None
        return self.tests.cuts.stand_in(false)

    def false_cuts(self, chunk: Chunk, start: int, stop: int) -> int:
        """Return the cuts that are all false in some rows of a chunk that has ``tested_keys``."""
        assert self.tests is not None
        keys = self.tests.tested_keys
        dictionaries = {
            path: x for path, x in chunk.dictionaries.items() if BufferKey(path, "counts") in keys
        }
        buffers = Cutter(Nesting(coded_keys(keys, dictionaries)), chunk).buffers(start, stop)
        part = without_codes(
            replace(chunk, rows=stop - start, buffers=buffers, dictionaries=dictionaries)
        )
        nesting = Nesting(keys)
        part = with_masks(nesting, part, [key for key in keys if key.role == "valid"])
        bindings = Cutter(nesting, part).bindings(0, part.rows, self._arguments)
        try:
            masks = interpret(self.tests.program, bindings, _MOST_MEMORY)
        except (CheckFailedError, TooLargeError):
            return 0  # The stage itself will say where.
        return _bits(bit for bit, x in zip(self.tests.tested, masks, strict=True) if not x.any())

    def suffice(self, false: int) -> bool:
        """Return whether some rows can be skipped, given their `false_cuts`."""
        return self.tests is not None and self.tests.cuts.suffice(false)

    def by_cuts(self, false: int) -> Program | None:
        """Test some rows by their `false_cuts`."""
        assert self.tests is not None
        return self.tests.cuts.stand_in(false) if self.suffice(false) else None

    def _values(self, ranges: Ranges, strings: Mapping[Path, bytes]) -> Given | None:
        """Return the global values, if each of some strings is the only entry of a dictionary."""
        if ranges.constants is not None:
            return ranges.constants
        if (key := tuple(strings.items())) not in self._given:
            entries = {
                path: Dictionary(np.array([len(x)], INDEX), np.frombuffer(x, np.uint8))
                for path, x in strings.items()
            }
            bindings = {**self._arguments, **dictionary_values(Chunk(0, {}, dictionaries=entries))}
            try:
                values = interpret(Program(ranges.given), bindings, _MOST_MEMORY)
                self._given[key] = Given(ranges.given, values)
            except (CheckFailedError, TooLargeError):
                self._given[key] = None
        return self._given[key]


def _bits(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)


def _depth(path: Path) -> int:
    return sum(isinstance(component, Items) for component in path)


def _inputs(nodes: Sequence[Node]) -> dict[BufferKey, DType]:
    return {x.params[-1]: x.dtype for x in nodes if x.op == "input" and x.length is not None}


def _weight(keys: Mapping[BufferKey, DType]) -> float:
    """Guess the bytes that are decoded for a row. Counts and masks come out of some leaf."""
    weights: dict[Path, float] = {}
    for key, dtype in keys.items():
        own = {"data": dtype.itemsize, "valid": 1}.get(key.role, 4 * _ITEMS_IN_A_LIST)
        weights[key.path] = max(
            weights.get(key.path, 0), own * _ITEMS_IN_A_LIST ** _depth(key.path)
        )
    return sum(weights.values())
