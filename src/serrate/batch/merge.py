"""Merging the outputs of several datasets, container by container.

Beside each dataset's outputs lies an *outline* of their containers, which has the `Origin` of every
computed value. Both are walked together, so that each value merges by its own rule.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import io
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from serrate.array.array import Array, Record
from serrate.batch.merge_rules import Rule
from serrate.batch.recompute import UnmergeableError, recompute
from serrate.operations.structure.concatenate import concatenate


@dataclasses.dataclass(frozen=True, eq=False)
class Origin:
    """A value as it was computed, its rule, and the values of all its dataset's states."""

    value: Any
    rule: Rule
    states: Sequence[Any]


class Part(NamedTuple):
    """One dataset's share of an output, and its `Origin` or the outline of its members, if any."""

    value: Any
    origin: Any

    def inner(self, key: Any, get: Callable[[Any, Any], Any]) -> Part:
        """Return a part that this one holds."""
        origin = self.origin.get(key) if isinstance(self.origin, dict) else None
        return Part(get(self.value, key), origin)


def outline_of(value: Any, numbers: Mapping[int, int], above: tuple[int, ...] = ()) -> Any:
    """Return where some objects lie in containers, as nested dicts that end in their numbers.

    ``numbers`` has each object's number by its id. ``above`` has the ids of the containers around.
    An object that merges by its own ``+`` gives a tuple of all the numbers within it.
    """
    if id(value) in numbers or id(value) in above:
        return numbers.get(id(value))
    if isinstance(value, Mapping):
        members = dict(value.items())
    elif isinstance(value, list | tuple):
        members = dict(enumerate(value))
    elif dataclasses.is_dataclass(type(value)):
        members = {x.name: getattr(value, x.name, None) for x in dataclasses.fields(value)}
    else:
        return (_held_by(value, numbers) or None) if hasattr(value, "__add__") else None
    found = {key: outline_of(x, numbers, (*above, id(value))) for key, x in members.items()}
    return {key: inner for key, inner in found.items() if inner is not None} or None


def _held_by(value: Any, numbers: Mapping[int, int]) -> tuple[int, ...]:
    held = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, inner: object) -> int | None:
            if id(inner) in numbers:
                held.append(numbers[id(inner)])
            return numbers.get(id(inner))

    Pickler(io.BytesIO()).dump(value)
    return tuple(held)


def with_origins(outline: Any, origins: Sequence[Origin]) -> Any:
    """Return an outline with an origin in place of each number."""
    if isinstance(outline, dict):
        return {key: with_origins(inner, origins) for key, inner in outline.items()}
    if isinstance(outline, tuple):
        return tuple(origins[number] for number in outline)
    return None if outline is None else origins[outline]


def merge(parts: Sequence[Part], where: str) -> Any:
    """Return the parts of an output as one. ``where`` names the output in an error."""
    parts = [x for x in parts if x.value is not None or isinstance(x.origin, Origin)]
    try:
        if any(isinstance(part.origin, Origin) for part in parts):
            return _merge_computed(parts, where)
        return _merge_plain(parts, where)
    except UnmergeableError as error:
        raise TypeError(
            f"cannot merge {where} across datasets: {error}\n"
            "Take it from result.outputs, or return the sums or rows that it is made of, and "
            "work it out from those in merged()."
        ) from error.__cause__


def _merge_computed(parts: Sequence[Part], where: str) -> Any:
    values = [part.value for part in parts]
    if len(parts) == 1:
        return copy.deepcopy(values[0])
    origins = [part.origin for part in parts if isinstance(part.origin, Origin)]
    rules = [origin.rule for origin in origins]
    if all(rule.joins for rule in rules):
        return concatenate(values)
    recipes = [rule.recipe for rule in rules if rule.recipe is not None]
    adds = all(rule.adds for rule in rules)
    if len(recipes) == len(parts):
        try:
            if any(x.value is not y.value for x, y in zip(parts, origins, strict=True)):
                raise UnmergeableError("it is no plain sum, and was replaced after the run")
            return recompute(recipes, [origin.states for origin in origins])
        except UnmergeableError:
            if not adds:
                raise
    if not adds:
        obstacle = next((rule.obstacle for rule in rules if rule.obstacle), None)
        raise UnmergeableError(obstacle or "the datasets compute it by different formulas")
    return _merge_plain([Part(value, None) for value in values if value is not None], where)


def _merge_plain(parts: Sequence[Part], where: str) -> Any:
    values = [part.value for part in parts]
    if not values:
        return None
    first = values[0]

    def inner(key: Any, get: Any = operator.getitem, among: Sequence[Part] = parts) -> Any:
        return merge([part.inner(key, get) for part in among], f"{where}[{key!r}]")

    def all_are(kind: Any) -> bool:
        return all(isinstance(value, kind) for value in values)

    if all_are(Mapping):
        merged: Any = copy.copy(first) if isinstance(first, dict) else {}
        for key in dict.fromkeys(key for value in values for key in value):
            merged[key] = inner(key, among=[part for part in parts if key in part.value])
        return merged
    if all_are(list) and all(isinstance(item, str) for value in values for item in value):
        # Labels, such as a cutflow's, are the same for every dataset. Paths never are.
        are_labels = all(value == first for value in values)
        return list(first) if are_labels else [item for value in values for item in value]
    if all_are(list | tuple) and len(set(map(len, values))) == 1:
        return getattr(type(first), "_make", type(first))([inner(k) for k in range(len(first))])
    if all_are(set | frozenset):
        return first.union(*values)
    if dataclasses.is_dataclass(first) and all_are(type(first)):
        merged = copy.copy(first)
        for field in dataclasses.fields(first):
            object.__setattr__(merged, field.name, inner(field.name, getattr))
        return merged
    if all_are(str | bytes | bool | np.bool_) and len(set(values)) == 1:
        return first
    held = [x.rule for part in parts if isinstance(part.origin, tuple) for x in part.origin]
    if len(parts) > 1 and not all(rule.adds or rule.joins for rule in held):
        raise UnmergeableError(
            f"the + of a {type(first).__name__} might add a value in it that is no sum, such as a "
            "maximum or a mean, which would merge in a dict or a dataclass"
        )
    return _added(values)


def _added(values: Sequence[Any]) -> Any:
    first = values[0]
    if len(values) > 1 and isinstance(first, str | bytes | bool | np.bool_ | list | tuple | Record):
        raise UnmergeableError(f"they are different {type(first).__name__} values")
    # Adding would broadcast an array of one item against a longer one.
    if len({len(value) for value in values if isinstance(value, Array)}) > 1:
        raise UnmergeableError("they are arrays of different lengths")
    try:
        return functools.reduce(operator.add, values[1:], copy.deepcopy(first))
    except (TypeError, ValueError) as error:
        raise UnmergeableError(str(error).partition("\n")[0]) from error
