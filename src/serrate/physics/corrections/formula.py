"""TFormula expressions, as correctionlib reads them.

An expression is split into its *shape* and its numbers, so that the formulas of many bins are
parsed once and traced once, whether they hold their numbers as parameters or in their text.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import lark
import numpy as np

from serrate.physics._values import Value, converted, is_array, where
from serrate.physics.corrections.erf import erf

MAX_LENGTH = 100_000
MAX_NESTING = 200

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_INDEX = r"\[\s*[0-9]{1,9}\s*\]"
# A sign binds more tightly than a power: -x^2 is positive.
_GRAMMAR = rf"""
?start: either
?either: both | either OR both -> binary
?both: equality | both AND equality -> binary
?equality: order | equality (EQUAL | UNEQUAL) order -> binary
?order: sum | order ORDER sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: power | product (TIMES | OVER) power -> binary
?power: signed | signed POWER power -> binary
?signed: atom | MINUS atom -> call
?atom: CONSTANT -> constant
    | NAME -> variable
    | NAME "(" either ("," either)* ")" -> call
    | "(" either ")"
OR: "||"
AND: "&&"
EQUAL: "=="
UNEQUAL: "!="
ORDER: /[<>]=?/
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
POWER: "^"
CONSTANT: /{_NUMBER}|{_INDEX}/
NAME: /x{_INDEX}|[A-Za-z_][A-Za-z_0-9]*/
%ignore /\s+/
"""
_NAME_OR_CONSTANT = re.compile(rf"(x{_INDEX}|[A-Za-z_][A-Za-z_0-9]*)|{_NUMBER}|{_INDEX}")


def _as_number(test: np.ufunc) -> Callable[[Value, Value], Value]:
    return lambda a, b: converted(test(a, b), np.float64)


def _power(base: Value, exponent: Value) -> Value:
    if is_array(exponent) or exponent == 0.5:
        # NumPy may take a square root instead, which differs from C's pow at -inf and at -0.
        is_special = (exponent == 0.5) & ((base == -np.inf) | (base == 0))
        base = where(is_special, abs(base), base)
    # Only a Python exponent lets a square be a product.
    return np.power(base, exponent if is_array(exponent) else float(exponent))


_UNARY: dict[str, Callable[..., Value]] = {
    "-": np.negative,
    "erf": erf,
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
}
_BINARY: dict[str, Callable[..., Value]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "pow": _power,
    "atan2": np.arctan2,
    # As in C++, and unlike NumPy's, these give their first argument if either is NaN.
    "max": lambda a, b: where(a < b, b, a),
    "min": lambda a, b: where(b < a, b, a),
    "||": _as_number(np.logical_or),
    "&&": _as_number(np.logical_and),
    "==": _as_number(np.equal),
    "!=": _as_number(np.not_equal),
    "<": _as_number(np.less),
    "<=": _as_number(np.less_equal),
    ">": _as_number(np.greater),
    ">=": _as_number(np.greater_equal),
}
_BY_ARITY = {1: _UNARY, 2: _BINARY}


class FormulaError(ValueError):
    """An expression cannot be read. Whoever knows its place in the file says where."""


class Instruction(NamedTuple):
    """One postfix step: call a function on ``number`` values, or push a variable or a constant."""

    name: str
    number: int


@dataclass(frozen=True, eq=False)
class Shape:
    """An expression in postfix order, with its constants left open."""

    steps: tuple[Instruction, ...]
    variables: int


class Expression(NamedTuple):
    """A shape, and for each constant its value, or as an int the parameter that gives it."""

    shape: Shape
    constants: tuple[float | int, ...]
    parameters: int

    def filled(self, parameters: Sequence[float]) -> list[float]:
        """Return the values of the constants."""
        if len(parameters) < self.parameters:
            raise FormulaError(
                f"the formula uses [{self.parameters - 1}], but has {len(parameters)} parameters"
            )
        return [parameters[x] if type(x) is int else x for x in self.constants]


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    """Return the shape and the constants of an expression."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the formula is longer than {MAX_LENGTH} characters")
    constants: list[float | int] = []

    def blanked(match: re.Match[str]) -> str:
        if not match[1]:
            constants.append(int(match[0][1:-1]) if match[0][0] == "[" else float(match[0]))
        return match[1] or "[0]"

    try:
        shape = _shape(_NAME_OR_CONSTANT.sub(blanked, text))
    except FormulaError:
        _shape(text)  # Fails too, and counts characters in the text as it was written.
        raise
    needed = max((x + 1 for x in constants if type(x) is int), default=0)
    return Expression(shape, tuple(constants), needed)


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr")


@functools.lru_cache(maxsize=1024)
def _shape(text: str) -> Shape:
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth > MAX_NESTING:
            raise FormulaError(f"the formula is nested more than {MAX_NESTING} levels deep")
    try:
        pending = [_parser().parse(text)]
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        at = error.pos_in_stream or 0
        place = "its end" if at_end else f"character {at + 1}, {text[at : at + 20]!r}"
        raise FormulaError(f"the formula cannot be read at {place}") from None
    backwards = []
    while pending:
        tree = pending.pop()
        operands = [child for child in tree.children if isinstance(child, lark.Tree)]
        token = next(child for child in tree.children if isinstance(child, lark.Token))
        backwards.append(_step(str(tree.data), str(token), len(operands)))
        pending += operands
    variables = max((step.number + 1 for step in backwards if step.name == "variable"), default=0)
    return Shape(tuple(reversed(backwards)), variables)


def _step(rule: str, token: str, operands: int) -> Instruction:
    if rule == "constant":
        return Instruction("constant", 0)
    if rule != "variable":
        if token not in _BY_ARITY.get(operands, ()):
            raise FormulaError(f"there is no function {token} of {operands} arguments")
        return Instruction(token, operands)
    if token.startswith("x["):
        return Instruction("variable", int(token[2:-1]))
    if token not in ("x", "y", "z", "t"):
        raise FormulaError(f"there is no variable {token}, only x, y, z, t and x[0], x[1], ...")
    return Instruction("variable", "xyzt".index(token))


def evaluate(shape: Shape, variables: Sequence[Value], constants: Sequence[Value]) -> Value:
    """Return the value of a shape, given its variables and its constants in order."""
    stack: list[Value] = []
    remaining = iter(constants)
    with np.errstate(all="ignore"):
        for name, number in shape.steps:
            if name == "constant":
                stack.append(next(remaining))
            elif name == "variable":
                stack.append(variables[number])
            else:
                stack[-number:] = [_BY_ARITY[number][name](*stack[-number:])]
    return stack[0]
