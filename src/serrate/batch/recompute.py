"""Computing an output for the rows of several datasets together, from each dataset's states."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from serrate.batch.merge_rules import Recipe, State
from serrate.execution.worker.errors import interpret_once
from serrate.execution.worker.partial import add_sums, combined
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program


class UnmergeableError(Exception):
    """Says why an output cannot be merged. The caller adds the output's name."""


def recompute(recipes: Sequence[Recipe], delivered: Sequence[Sequence[Any]]) -> Any:
    """Return one output, given each dataset's recipe for it and the values of its states."""
    distinct = list({id(recipe): recipe for recipe in recipes}.values())
    if len({_outline_of_recipe(recipe) for recipe in distinct}) > 1:
        raise UnmergeableError(
            "the datasets compute it by different formulas or in different types"
        )
    widest = max(distinct, key=_width)
    like = delivered[[id(recipe) for recipe in recipes].index(id(widest))]
    arguments: dict[Hashable, Any] = {}
    for k, state in enumerate(widest.states):
        parts = [
            [
                _widened(values[place], like[model].dtype, state)
                for place, model in zip(recipe.states[k].places, state.places, strict=True)
            ]
            for recipe, values in zip(recipes, delivered, strict=True)
        ]
        for j, value in enumerate(_merged_state(state, parts)):
            arguments[k, j], arguments[k, j, "length"] = value, INDEX.type(value.size)
    return widest.assemble(interpret_once(widest.program.open(), arguments))


def _merged_state(state: State, parts: Sequence[Sequence[Any]]) -> Sequence[Any]:
    if state.kind == "fold":
        return combined(state.combine, parts)
    if state.kind == "sum" and len({value.shape for (value,) in parts}) == 1:
        return add_sums(parts)
    if state.kind == "fixed" and len({value.tobytes() for (value,) in parts}) == 1:
        return parts[0]
    raise UnmergeableError("it is no plain sum, and uses a parameter that differs between them")


def _widened(value: Any, dtype: np.dtype[Any], state: State) -> Any:
    """Return a state's value in the dtype that another dataset has for it."""
    if value.dtype == dtype:
        return value
    is_exact = np.can_cast(value.dtype, dtype)
    if state.kind == "fold" and value.dtype.kind in "iu":
        # The maximum of no rows is kept as the type's least value, which a wider type goes below.
        bounds = np.iinfo(value.dtype)
        is_exact = is_exact and not np.isin(value, [bounds.min, bounds.max]).any()
    if not is_exact:
        raise UnmergeableError(f"it is found in {value.dtype} for one, and in {dtype} for another")
    return value.astype(dtype)


def _width(recipe: Recipe) -> int:
    nodes = recipe.program.open().nodes
    return sum(node.dtype.itemsize for node in nodes if node.op == "parameter")


def _outline_of_recipe(recipe: Recipe) -> Hashable:
    states = [(x.kind, len(x.places), x.combine and _outline(x.combine)) for x in recipe.states]
    return _outline(recipe.program.open()), *states


def _outline(program: Program) -> Hashable:
    """Return what a program does, leaving out how wide its numbers are.

    Datasets often store a column with different precisions, which makes their programs differ.
    """
    steps: dict[Hashable, int] = {}
    numbers: dict[Node, int] = {}
    for node in program.nodes:
        if build.is_map(node, "cast") and node.dtype.kind in ("f", node.args[0].dtype.kind):
            numbers[node] = numbers[node.args[0]]
            continue
        scalar = build.scalar_value(node)
        params = node.params if scalar is None else str(scalar)
        step = (node.op, params, *[numbers[operand] for operand in node.operands])
        numbers[node] = steps.setdefault(step, len(steps))
    return tuple(steps), tuple(numbers[output] for output in program.outputs)
