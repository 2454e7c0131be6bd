"""Event weights and their systematic variations."""

# The names are coffea's.
# ruff: noqa: N802, N803

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics._per_event import per_event, require_length
from serrate.physics._values import Value, converted, is_array, kind_of, where


@dataclass(frozen=True)
class WeightStatistics:
    """The sum, sum of squares, extremes and number of one factor's values. ``+`` merges two."""

    sumw: Value = 0.0
    sumw2: Value = 0.0
    minw: Value = math.inf
    maxw: Value = -math.inf
    n: Value = 0

    def __add__(self, other: WeightStatistics) -> WeightStatistics:
        return WeightStatistics(
            self.sumw + other.sumw,
            self.sumw2 + other.sumw2,
            np.minimum(self.minw, other.minw),
            np.maximum(self.maxw, other.maxw),
            self.n + other.n,
        )


class Weights:
    """A product of named factors for each event, in float64, with variations of each.

    Args:
        size: The number of events, or None if they are lazy.
        storeIndividual: Has no effect: `partial_weight` always works.

    >>> weights = sr.physics.Weights(None)
    >>> weights.add("luminosity", 2.0)
    >>> weights.add("pileup", sr.Array([1.0, 0.5]), weightUp=sr.Array([2.0, 1.0]))
    >>> weights.weight().to_list(), weights.weight("pileupDown").to_list()
    ([2.0, 1.0], [1.0, 0.5])
    """

    def __init__(self, size: int | None = None, storeIndividual: bool = False) -> None:
        self._size = None if size is None or is_array(size) else int(size)
        self._factors: dict[str, Value] = {}
        self._product: Value = 1.0
        # For each variation: the factor that it belongs to, and its ratio to that factor.
        self._ratios: dict[str, tuple[str, Value]] = {}

    def add(
        self,
        name: str,
        weight: Any,
        weightUp: Any = None,
        weightDown: Any = None,
        shift: bool = False,
    ) -> None:
        """Multiply in a factor: a number, or one for each event, where None counts as 1.

        Its variations are named ``name + "Up"`` and ``name + "Down"``. With ``shift``, they are
        given as distances from ``weight``. Without ``weightDown``, the ratio up is inverted.
        """
        self._add(name, weight, [(name, weightUp, weightDown)], shift)

    def add_multivariation(
        self,
        name: str,
        weight: Any,
        modifierNames: Sequence[str],
        weightsUp: Sequence[Any],
        weightsDown: Sequence[Any],
        shift: bool = False,
    ) -> None:
        """Multiply in a factor with several variations, named as in ``f"{name}_{modifier}Up"``."""
        if not len(modifierNames) == len(weightsUp) == len(weightsDown):
            raise ValueError(
                f"{name!r} has {len(modifierNames)} modifiers, but {len(weightsUp)} weights up "
                f"and {len(weightsDown)} down\nGive one of each for every modifier, or None."
            )
        stems = [f"{name}_{modifier}" for modifier in modifierNames]
        self._add(name, weight, zip(stems, weightsUp, weightsDown, strict=True), shift)

    def _add(
        self, name: str, weight: Any, varied: Iterable[tuple[str, Any, Any]], shift: bool
    ) -> None:
        if name in self._factors:
            raise ValueError(f"there is already a weight named {name!r}\nChoose another name.")
        if name.endswith(("Up", "Down")):
            raise ValueError(
                f"the weight {name!r} is named like a variation\n"
                "Pass variations as weightUp and weightDown."
            )
        nominal = self._checked(weight, name)
        divisor = where(nominal != 0, nominal, 1.0)
        ratios = {}
        for stem, up, down in varied:
            for modifier, given, sign in ((f"{stem}Up", up, 1), (f"{stem}Down", down, -1)):
                if given is not None:
                    value = self._checked(given, modifier)
                    ratios[modifier] = name, (nominal + sign * value if shift else value) / divisor
            if up is not None and down is None:
                ratios[f"{stem}Down"] = name, 1 / ratios[f"{stem}Up"][1]
        if taken := sorted(ratios.keys() & self._ratios.keys()):
            raise ValueError(f"there is already a variation {taken[0]!r}\nChoose another name.")
        self._product = self._product * nominal
        self._factors[name] = nominal
        self._ratios.update(ratios)

    def _checked(self, given: Any, name: str) -> Value:
        value = per_event(given, f"the weight {name!r}", 1.0)
        if kind_of(value) not in ("real", "int"):
            raise TypeError(f"the weight {name!r} is of type {kind_of(value)}\nPass numbers.")
        require_length(value, self._size, f"the weight {name!r}")
        return converted(value, np.float64)

    @property
    def variations(self) -> set[str]:
        """The modifiers that `weight` takes."""
        return set(self._ratios)

    def weight(self, modifier: str | None = None) -> Value:
        """Return the product of all factors, or one of its `variations`.

        It is a plain number if every factor is, and no size was given.
        """
        return self._for_each_event(self._varied(self._product, modifier, self._factors))

    def partial_weight(
        self,
        include: Collection[str] = (),
        exclude: Collection[str] = (),
        modifier: str | None = None,
    ) -> Value:
        """Return the product of only the factors in ``include``, or of all but ``exclude``."""
        if bool(include) == bool(exclude) or isinstance(include or exclude, str):
            raise ValueError(
                "a partial weight needs one list of names\nPass either include or exclude."
            )
        # As in coffea, a name may be absent: data lacks most of simulation's factors.
        names = [x for x in self._factors if (x in include if include else x not in exclude)]
        product = math.prod((self._factors[name] for name in names), start=1.0)
        return self._for_each_event(self._varied(product, modifier, names))

    @property
    def weightStatistics(self) -> dict[str, WeightStatistics]:
        """A summary of each factor. Pass it to `sr.compute` if the factors are lazy."""
        return {name: _statistics(self._for_each_event(x)) for name, x in self._factors.items()}

    def _varied(self, product: Value, modifier: str | None, names: Collection[str]) -> Value:
        if modifier is None:
            return product
        if modifier not in self._ratios:
            raise KeyError(f"no variation {modifier!r}; use one of {sorted(self._ratios)}")
        name, ratio = self._ratios[modifier]
        if name not in names:
            raise ValueError(
                f"{modifier!r} varies {name!r}, which this partial weight leaves out\n"
                f"Include {name!r}, or pass no modifier."
            )
        return product * ratio

    def _for_each_event(self, value: Value) -> Value:
        if is_array(value) and value.ndim:
            return value
        for factor in self._factors.values():
            if is_array(factor) and factor.ndim:
                return sr.ones_like(factor) * value
        return value if self._size is None else sr.Array(np.ones(self._size)) * value


def _statistics(values: Value) -> WeightStatistics:
    if not is_array(values):
        return WeightStatistics(values, values * values, values, values, 1)
    return WeightStatistics(
        sr.sum(values),
        sr.sum(values * values),
        sr.min(values, mask_identity=False),
        sr.max(values, mask_identity=False),
        sr.count(values),
    )
