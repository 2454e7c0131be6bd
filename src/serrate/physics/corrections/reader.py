"""From the JSON of one correction to its tree."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.physics.corrections import formula
from serrate.physics.corrections.document import Place
from serrate.physics.corrections.hashprng import DISTRIBUTIONS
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

MAX_DEPTH = 64

_TYPES = ("real", "int", "string")
_NUMBERS = ("real", "int")
_INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}


def read_variable(place: Place, types: Collection[str] = _TYPES) -> Variable:
    """Return an input or an output."""
    description = place.get("description", "").of(str)
    return Variable(place["name"].of(str), place["type"].one_of(types), description)


def find_input(place: Place, inputs: Sequence[Variable], types: Collection[str]) -> int:
    """Return the position of the input that a value names, which must have one of some types."""
    names = [variable.name for variable in inputs]
    position = names.index(place.one_of(names))
    if (found := inputs[position].type) not in types:
        raise place.fault(f"{place.value} is {found}, but must be {' or '.join(types)} here")
    return position


def read_tree(correction: Place, inputs: Sequence[Variable]) -> Node:
    """Return the tree of a correction."""
    return _Reader(inputs, correction.get("generic_formulas", [])).node(correction["data"], 0)


class _Axis(NamedTuple):
    input: int
    bins: int
    low: float
    high: float
    edges: NDArray[np.float64] | None


class _Reader:
    def __init__(self, inputs: Sequence[Variable], generic_formulas: Place) -> None:
        self._inputs = inputs
        self._generic = [self._expression(place) for place in generic_formulas.items()]
        self._readers: dict[str, Callable[[Place, int], Node]] = {
            "binning": self._binning,
            "multibinning": self._multibinning,
            "category": self._category,
            "formula": self._formula,
            "formularef": self._formula_reference,
            "transform": self._transform,
            "hashprng": self._hashprng,
            "lwtnn": lambda place, depth: NotBuilt("lwtnn"),
        }

    def node(self, place: Place, depth: int) -> Node:
        if type(place.value) is not dict:
            return place.number()
        if depth >= MAX_DEPTH:
            raise place.fault(f"the correction is nested more than {MAX_DEPTH} levels deep")
        return self._readers[place["nodetype"].one_of(self._readers)](place, depth + 1)

    def _binning(self, place: Place, depth: int) -> Node:
        return self._binned(place, [self._axis(place["input"], place["edges"])], depth)

    def _multibinning(self, place: Place, depth: int) -> Node:
        names, edges = place["inputs"].items(), place["edges"].items()
        if len(names) != len(edges) or not 0 < len(names) <= MAX_DEPTH:
            raise place.fault(f"there are {len(names)} inputs, and edges for {len(edges)}")
        return self._binned(place, list(map(self._axis, names, edges)), depth)

    def _axis(self, name: Place, place: Place) -> _Axis:
        position = find_input(name, self._inputs, _NUMBERS)
        if type(place.value) is dict:
            bins, low, high = place["n"].of(int), place["low"].number(), place["high"].number()
            if bins < 1 or not -math.inf < low < high < math.inf:
                raise place.fault(f"there cannot be {bins} bins from {low} to {high}")
            return _Axis(position, bins, low, high, None)
        place.value = [_INFINITIES.get(x, x) if type(x) is str else x for x in place.of(list)]
        edges = np.array(place.numbers())
        if len(edges) < 2 or not (edges[:-1] < edges[1:]).all():
            raise place.fault("there must be two or more edges, each above the one before")
        return _Axis(position, len(edges) - 1, edges[0], edges[-1], edges)

    def _binned(self, place: Place, axes: Sequence[_Axis], depth: int) -> Node:
        """Several axes become binnings inside one another, from the last axis outwards."""
        content, flow = place["content"], place["flow"]
        if len(content.of(list)) != (bins := math.prod(axis.bins for axis in axes)):
            raise content.fault(f"there are {len(content.value)} values for {bins} bins")
        rule = flow.one_of(("clamp", "error", "wrap")) if type(flow.value) is str else None
        default = None if rule else self.node(flow, depth)
        nodes = [self.node(item, depth) for item in content.items()]
        for axis in reversed(axes):
            outside = _miss(axis, rule) if rule in ("error", "wrap") else default
            edges = np.arange(axis.bins + 1.0) if axis.edges is None else axis.edges
            rows = [nodes[at : at + axis.bins] for at in range(0, len(nodes), axis.bins)]
            style = axis.low, axis.high, axis.edges is None, rule == "wrap"
            nodes = [Binning(axis.input, edges, _with_flow(row, outside), *style) for row in rows]
        return nodes[0]

    def _category(self, place: Place, depth: int) -> Node:
        position = find_input(place["input"], self._inputs, ("string", "int"))
        kind = str if self._inputs[position].type == "string" else int
        children: dict[Any, Node] = {}
        for item in place["content"].items():
            key = item["key"].of(kind)
            if isinstance(key, int) and not -(2**63) <= key < 2**63:
                raise item["key"].expected("an integer of 64 bits")
            children.setdefault(key, self.node(item["value"], depth))
        default = place.get("default", None)
        if default.value is None:
            return Category(position, children, Miss(position, is_category=True))
        return Category(position, children, self.node(default, depth))

    def _expression(self, place: Place) -> tuple[formula.Expression, tuple[int, ...]]:
        place["parser"].one_of(["TFormula"])
        names = place["variables"].items()
        inputs = tuple(find_input(name, self._inputs, ["real"]) for name in names)
        try:
            expression = formula.parse(place["expression"].of(str))
        except formula.FormulaError as error:
            raise place["expression"].fault(str(error)) from None
        if (needed := expression.shape.variables) > len(inputs):
            raise place.fault(f"the formula needs {needed} variables, but has {len(inputs)}")
        return expression, inputs

    def _formula(self, place: Place, depth: int) -> Node:
        return _filled(*self._expression(place), place.get("parameters", []))

    def _formula_reference(self, place: Place, depth: int) -> Node:
        index = place["index"].of(int)
        if not 0 <= index < len(self._generic):
            raise place["index"].fault(f"there is no generic formula {index}")
        return _filled(*self._generic[index], place["parameters"])

    def _transform(self, place: Place, depth: int) -> Node:
        position = find_input(place["input"], self._inputs, _NUMBERS)
        rule, content = (self.node(place[part], depth) for part in ("rule", "content"))
        return Transform(position, rule, content)

    def _hashprng(self, place: Place, depth: int) -> Node:
        inputs = tuple(find_input(name, self._inputs, _NUMBERS) for name in place["inputs"].items())
        if not inputs:
            raise place["inputs"].fault("a hashprng needs at least one input")
        return HashPRNG(inputs, place["distribution"].one_of(DISTRIBUTIONS))


def _miss(axis: _Axis, rule: str) -> Miss:
    """Return where the values that are in no bin go. Under ``wrap``, they are not finite."""
    if rule == "wrap" and math.isinf(axis.high - axis.low):
        remedy = 'Bins with an infinite edge cannot wrap: change their "flow" to "clamp".'
        return Miss(axis.input, is_category=False, remedy=remedy)
    return Miss(axis.input, is_category=False)


def _with_flow(bins: Sequence[Node], outside: Node | None) -> list[Node]:
    return [bins[0], *bins, bins[-1]] if outside is None else [outside, *bins, outside]


def _filled(expression: formula.Expression, inputs: tuple[int, ...], parameters: Place) -> Node:
    try:
        constants = expression.filled(parameters.numbers())
    except formula.FormulaError as error:
        raise parameters.fault(str(error)) from None
    if not expression.shape.variables:
        return float(formula.evaluate(expression.shape, [], constants))
    return Formula(expression.shape, inputs, constants)
