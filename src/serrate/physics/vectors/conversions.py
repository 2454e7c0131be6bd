"""Vectors in other coordinates or another dimension: ``to_xyz``, ``to_4D`` and the like."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

import serrate.namespace as sr
from serrate.physics.vectors import coordinates
from serrate.physics.vectors.forms import FIRST_DIMENSION, stored_as
from serrate.physics.vectors.precision import dtype_of
from serrate.physics.vectors.stored import (
    COORDINATES,
    MOMENTUM_NAMES,
    Vectors,
    dimension,
    held,
    usual_name,
)

Class = TypeVar("Class", bound=type)


def to_dimension(vectors: Vectors, size: int, added: Mapping[str, Any]) -> Vectors:
    """Return vectors in a dimension, with their stored coordinates and any that are given."""
    own = dimension(vectors)
    given = {name: value for name, value in added.items() if value is not None}
    levels = [FIRST_DIMENSION.get(COORDINATES.get(name, ""), 0) for name in given]
    if len(set(levels)) < len(levels) or not all(own < level <= size for level in levels):
        raise TypeError(
            f"cannot go from {own} to {size} dimensions with {', '.join(given)}\n"
            "Give at most one coordinate for each new dimension, such as eta= and mass=."
        )
    if size == own:
        return vectors
    fields = {field: vectors[field] for field in held(vectors, min(own, size)).values()}
    by_level = dict(zip(levels, given.items(), strict=True))
    for level in range(own + 1, size + 1):
        name, value = by_level.get(level, ("z" if level == 3 else "t", 0.0))
        fields[usual_name(vectors, COORDINATES[name])] = _in_dtype_of(vectors, value)
    return _renamed(vectors, fields)


def with_conversions(cls: Class) -> Class:
    """Give a class a method for each choice of fields, from ``to_xy`` to ``to_ptphietamass``."""
    planar = [("x", "y"), ("rho", "phi")]
    spatial = [(*pair, third) for pair, third in itertools.product(planar, ("z", "theta", "eta"))]
    lorentz = [(*triple, fourth) for triple, fourth in itertools.product(spatial, ("t", "tau"))]
    for form in (*planar, *spatial, *lorentz):
        for fields in (form, [MOMENTUM_NAMES.get(name, name) for name in form]):
            method = _conversion(fields)
            setattr(cls, method.__name__, method)
    return cls


def _conversion(names: Sequence[str]) -> Callable[..., Vectors]:
    def convert(self: Vectors, **added: Any) -> Vectors:
        if unknown := added.keys() - names[2:]:
            raise TypeError(
                f"{convert.__name__} takes no {', '.join(sorted(unknown))}\n"
                "Give only coordinates that are in its name, and that the vectors lack."
            )
        own = dimension(self)
        fields = {name: coordinates.BY_NAME[COORDINATES[name]](self) for name in names[:own]}
        fields |= {name: _in_dtype_of(self, added.get(name, 0.0)) for name in names[own:]}
        return _renamed(self, fields)

    convert.__name__ = convert.__qualname__ = "to_" + "".join(names)
    convert.__doc__ = (
        f"Return the vectors with the fields {', '.join(names)}. "
        "A coordinate beyond their dimension is given by keyword, or is 0."
    )
    return convert


def _renamed(vectors: Vectors, fields: Mapping[str, Any]) -> Vectors:
    """Return vectors with new coordinates, under the name for so many. Other fields stay."""
    result = stored_as(vectors, fields)
    if len(fields) != dimension(vectors):
        result = sr.with_name(result, vectors._names[len(fields) - 2])
    # Another field may now be taken for a coordinate, as a vertex's x and y would be for its rho.
    while rivals := set(held(result).values()) - set(fields):
        result = sr.without_field(result, min(rivals))
    return result


def _in_dtype_of(vectors: Vectors, value: Any) -> Any:
    """Return a Python number as float32 if the vectors are, so that it does not widen them."""
    is_narrow = dtype_of(coordinates.phi(vectors)) == np.float32
    return np.float32(value) if is_narrow and type(value) in (int, float) else value
