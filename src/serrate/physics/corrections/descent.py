"""Evaluating a tree for all items at once, at a cost that does not grow with its bins.

Each item holds its position in the *frontier*, the list of nodes that items may have reached. One
step takes all the nodes of one kind that test one input, and moves their items to their children,
by a search and a table. Choices by an input that is a plain number or string are made while
tracing. Once only leaves are left, formulas that differ only in their constants are evaluated as
one, with each item's constants looked up by its position.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import serrate.namespace as sr
from serrate.physics._search import rank
from serrate.physics._values import Value, column, converted, is_array, where
from serrate.physics.corrections import formula
from serrate.physics.corrections.choice import Choice, binning_key, category_choices, choose
from serrate.physics.corrections.hashprng import hashprng
from serrate.physics.corrections.nodes import (
    Binning,
    Category,
    Formula,
    HashPRNG,
    Miss,
    Node,
    NotBuilt,
    Transform,
    Variable,
)


class Descent:
    """The items of one call on their way down a correction's tree.

    Args:
        name: The correction's, for errors.
        inputs: What it takes.
        values: One for each input, all broadcast: float64, int64 or strings.
        frontier: The nodes to start from.
        at: The position of each item among them.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[Variable],
        values: Sequence[Value],
        frontier: Sequence[Node],
        at: Value = 0,
    ) -> None:
        self._name, self._inputs, self._values = name, inputs, list(values)
        self._frontier, self._at = frontier, at

    def result(self) -> Value:
        """Return each item's value."""
        while True:
            self._frontier = [self._settled(node) for node in self._frontier]
            steps = [_step_of(node) for node in self._frontier]
            # The frontier has its shallowest nodes first, so nodes of one kind step together.
            step = next(filter(None, steps), None)
            if step is None:
                return self._leaves()
            moving = {row: self._frontier[row] for row, own in enumerate(steps) if own == step}
            self._advance(moving)

    def _settled(self, node: Node) -> Node:
        while isinstance(node, Binning | Category) and not is_array(self._values[node.input]):
            value = self._values[node.input]
            if isinstance(node, Category):
                node = node.children.get(value, node.default)
            else:
                node = node.children[rank(node.edges, binning_key([node], 0, value))]
        return node

    def _advance(self, moving: dict[int, Any]) -> None:
        nodes = list(moving.values())
        first, value = nodes[0], self._values[nodes[0].input]
        if isinstance(first, Transform):
            self._transform(moving)
            return
        if isinstance(first, Category):
            key, choices = category_choices(nodes, value)
        else:
            key = binning_key(self._by_row(moving), self._at, value)
            choices = [Choice(node.edges, node.children) for node in nodes]
        by_row = dict(zip(moving, choices, strict=True))
        self._frontier, self._at = choose(self._frontier, self._at, by_row, key)

    def _transform(self, moving: dict[int, Transform]) -> None:
        """An item follows one path, so its input can be replaced for the rest of the descent."""
        rows, position = range(len(self._frontier)), next(iter(moving.values())).input
        rules = [moving[row].rule if row in moving else 0.0 for row in rows]
        new = Descent(self._name, self._inputs, self._values, rules, self._at).result()
        if self._inputs[position].type == "int":
            whole = np.trunc(new)  # Halves round away from zero, as in C.
            new = converted(whole + np.trunc(2 * (new - whole)), np.int64)
        self._values[position] = where(self._among(moving), new, self._values[position])
        self._frontier = [
            moving[row].content if row in moving else self._frontier[row] for row in rows
        ]

    def _leaves(self) -> Value:
        groups: defaultdict[tuple[Any, ...], dict[int, Any]] = defaultdict(dict)
        for row, node in enumerate(self._frontier):
            if isinstance(node, Formula):
                groups[node.shape, node.inputs][row] = node
            elif not isinstance(node, float):
                groups[type(node), node][row] = node
        result = column([x if isinstance(x, float) else 0.0 for x in self._frontier], self._at)
        misses = []
        for group in groups.values():
            match node := next(iter(group.values())):
                case Formula():
                    result = where(self._among(group), self._formulas(group), result)
                case HashPRNG():
                    result = where(self._among(group), self._random(node), result)
                case Miss():
                    misses.append((node, self._among(group)))
                case NotBuilt():
                    raise NotImplementedError(
                        f"the correction {self._name!r} has a node of kind {node.kind}, which "
                        "Serrate does not implement\nCall correctionlib on it, by sr.map_items."
                    )
        for miss, reached in misses:
            result = self._refuse(result, miss, reached)
        return result

    def _formulas(self, group: dict[int, Formula]) -> Value:
        nodes = self._by_row(group)
        tables: NDArray[np.float64] = np.array([node.constants for node in nodes]).T
        distinct = {table.tobytes(): table for table in tables}
        columns = {key: column(table, self._at) for key, table in distinct.items()}
        variables = [self._values[position] for position in nodes[0].inputs]
        return formula.evaluate(nodes[0].shape, variables, [columns[x.tobytes()] for x in tables])

    def _random(self, node: HashPRNG) -> Value:
        sources = [self._values[position] for position in node.inputs]
        if any(map(is_array, sources)):
            return sr.map_items(hashprng, *sources, dtype=float, distribution=node.distribution)
        return hashprng(*map(np.atleast_1d, sources), distribution=node.distribution)[0]

    def _refuse(self, result: Value, miss: Miss, reached: Value) -> Value:
        variable, value = self._inputs[miss.input], self._values[miss.input]
        what = "category" if miss.is_category else "bin"
        cause = f"the correction {self._name!r} has no {what} for {variable.name} = "
        remedy = miss.remedy or "Mask such items first, or bring them in range with sr.clip."
        if miss.is_category:
            remedy = "Pass a category that the correction has, or mask such items first."
        shown = "{!r}" if variable.type == "string" else "{}"
        if is_array(reached):
            message = cause.replace("{", "{{").replace("}", "}}") + shown
            return sr.require(result, ~reached, message, value, remedy=remedy)
        if not reached:
            return result
        if is_array(value):  # Every item ends up here, whatever it holds.
            return self._refuse(result, miss, (value == value) | True)
        raise ValueError(f"{cause}{shown.format(value)}\n{remedy}")

    def _among(self, group: dict[int, Any]) -> Value:
        """Return whether each item is at one of some rows of the frontier."""
        return column([row in group for row in range(len(self._frontier))], self._at)

    def _by_row(self, group: dict[int, Any]) -> list[Any]:
        """Return a node of a group for every row. What the other rows get is never used."""
        spare = next(iter(group.values()))
        return [group.get(row, spare) for row in range(len(self._frontier))]


def _step_of(node: Node) -> tuple[Any, ...] | None:
    """Return what nodes that can take one step together have in common; None for a leaf."""
    if isinstance(node, Binning):
        return Binning, node.input, node.uniform, node.wraps
    return (type(node), node.input) if isinstance(node, Category | Transform) else None
