"""Adding up the outputs of partitions, as coffea's ``accumulate`` does.

Whatever has ``+`` is added, sets are united, and other mappings are merged key by key. Serrate's
own reductions and rows must not simply be added, so until the end they are held as *shares*, whose
``+`` only collects them.
"""

from __future__ import annotations

import abc
import copy
import functools
import operator
from collections.abc import Callable, Mapping, MutableMapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

from serrate.batch.merge_rules import Recipe
from serrate.batch.recompute import UnmergeableError, recompute
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.structure.concatenate import concatenate


@dataclass(frozen=True, eq=False)
class Shares(abc.ABC):
    """What each of some partitions has towards one output."""

    items: tuple[Any, ...]

    @property
    @abc.abstractmethod
    def value(self) -> Any:
        """The output for all those partitions."""

    def __add__(self, other: object) -> Self:
        if type(other) is not type(self):
            raise UnmergeableError("some partitions compute it from their rows, and others do not")
        assert isinstance(other, Shares)
        return type(self)((*self.items, *other.items))

    __radd__ = __add__
    __array_ufunc__ = None

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)(self.items)


class Rows(Shares):
    """Arrays, to be joined."""

    @functools.cached_property
    def value(self) -> Any:
        return concatenate(self.items)


class AwkwardRows(Shares):
    """The same, for a user of coffea, who expects an Awkward array."""

    @functools.cached_property
    def value(self) -> Any:
        return to_awkward(concatenate(self.items))


class Reduction(Shares):
    """For each partition, the recipe of an output and the values of its states."""

    items: tuple[tuple[Recipe, Sequence[Any]], ...]

    @functools.cached_property
    def value(self) -> Any:
        return recompute(*zip(*self.items, strict=True))


def merges_by_key(value: object) -> bool:
    """Return whether a value is a mapping that has no ``+`` of its own."""
    return isinstance(value, MutableMapping) and not hasattr(value, "__add__")


def accumulate(outputs: Sequence[Any], where: str = "output") -> Any:
    """Return some outputs as one, leaving them as they are. None counts for nothing."""
    present = [output for output in outputs if output is not None]
    if len(present) < 2:
        return copy.deepcopy(present[0]) if present else None
    first, *others = present
    if all(map(merges_by_key, present)):
        total = _emptied(first)
        for key in dict.fromkeys(key for output in present for key in output):
            total[key] = accumulate([x[key] for x in present if key in x], f"{where}[{key!r}]")
        return total
    try:
        if all(isinstance(output, Set) and not hasattr(output, "__add__") for output in present):
            return functools.reduce(operator.ior, others, copy.copy(first))
        return functools.reduce(operator.iadd, others[1:], _added(first, others[0]))
    except (TypeError, ValueError, UnmergeableError) as error:
        raise _unmergeable(where, error) from error


def _added(first: Any, second: Any) -> Any:
    # Accumulators put their operands' members into a sum, which later additions then change.
    return copy.deepcopy(first) + copy.deepcopy(second)


def _unmergeable(where: str, error: Exception) -> TypeError:
    cause = str(error).strip().partition("\n")[0]
    return TypeError(
        f"cannot merge the {where} of several partitions: {cause}\n"
        "Return numbers, histograms, sets, lists or dicts of those. In a list, each partition's "
        "value is kept."
    )


def _emptied(mapping: Any) -> Any:
    empty = copy.copy(mapping)
    empty.clear()
    return empty


def with_each(output: Any, change: Callable[[Any, str], Any], where: str = "output") -> Any:
    """Return an output with a function applied to each value in its mappings, and its name."""
    if not merges_by_key(output):
        return change(output, where)
    changed = _emptied(output)
    for key, value in output.items():
        changed[key] = with_each(value, change, f"{where}[{key!r}]")
    return changed


def finished(output: Any) -> Any:
    """Return an output with the value of its shares in their place."""

    def value(each: Any, where: str) -> Any:
        try:
            return each.value if isinstance(each, Shares) else each
        except UnmergeableError as error:
            raise _unmergeable(where, error) from error

    return with_each(output, value)


def with_shares(output: Any, unfinished: Any) -> Any:
    """Undo `finished`, wherever the user has not replaced a value since."""
    if isinstance(unfinished, Shares):
        return unfinished if output is unfinished.value else output
    if not (merges_by_key(output) and isinstance(unfinished, Mapping)):
        return output
    shared = _emptied(output)
    shared.update({key: with_shares(value, unfinished.get(key)) for key, value in output.items()})
    return shared
