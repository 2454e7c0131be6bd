"""The tree of a correction. Nodes name inputs by position, and compare by identity."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from serrate.physics.corrections.formula import Shape


class Variable(NamedTuple):
    """An input or the output of a correction. Its type is "real", "int" or "string"."""

    name: str
    type: str
    description: str = ""


@dataclass(eq=False, slots=True)
class Binning:
    """A choice by one number, with a child below each edge and one more above the last.

    With ``uniform`` (correctionlib's word for bins of equal width), the edges are 0, 1, ... and the
    number is first scaled so that ``low`` and ``high`` fall on the first and the last.
    """

    input: int
    edges: NDArray[Any]
    children: Sequence[Node]
    low: float
    high: float
    uniform: bool
    wraps: bool


@dataclass(eq=False, slots=True)
class Category:
    """A choice by one string or integer."""

    input: int
    children: dict[Any, Node]
    default: Node


@dataclass(eq=False, slots=True)
class Transform:
    """``content``, with one input replaced by the value of ``rule``."""

    input: int
    rule: Node
    content: Node


@dataclass(eq=False, slots=True)
class Formula:
    """A formula's shape, the inputs that are its variables, and the numbers that fill it in."""

    shape: Shape
    inputs: tuple[int, ...]
    constants: Sequence[float]


class HashPRNG(NamedTuple):
    """A random number that is a function of some inputs."""

    inputs: tuple[int, ...]
    distribution: str


class Miss(NamedTuple):
    """Where an input ends up if no bin, or else no category, holds it."""

    input: int
    is_category: bool
    remedy: str = ""


class NotBuilt(NamedTuple):
    """A kind of node that the schema has, and Serrate does not."""

    kind: str


Node: TypeAlias = float | Binning | Category | Transform | Formula | HashPRNG | Miss | NotBuilt
