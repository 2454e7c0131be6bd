"""Each coordinate of a vector, from whichever ones it stores.

These are functions, and call one another as such, because a field hides an attribute of the same
name. Each reads only the fields that it needs, and its constants are Python numbers, which leave
float32 as it is. A difference of squares would cancel, so it is taken in float64.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from serrate.backends.nplike import NumpyLike, Value
from serrate.physics._values import converted, where
from serrate.physics.vectors.formulas import formula
from serrate.physics.vectors.hyperbolic import sinh
from serrate.physics.vectors.precision import dtype_of, in_float64
from serrate.physics.vectors.stored import Vectors, azimuthal, energy_sign, longitudinal, temporal

_PI = float(np.float32(math.pi))
_REST_OF_A_TURN = math.tau - 2 * _PI


def x(v: Vectors) -> Any:
    """The first Cartesian component."""
    held = azimuthal(v)
    return v[held["x"]] if "x" in held else rho(v) * np.cos(phi(v))


def y(v: Vectors) -> Any:
    """The second Cartesian component."""
    held = azimuthal(v)
    return v[held["y"]] if "y" in held else rho(v) * np.sin(phi(v))


def rho(v: Vectors) -> Any:
    """The length in the transverse plane."""
    held = azimuthal(v)
    return v[held["rho"]] if "rho" in held else np.sqrt(rho2(v))


def rho2(v: Vectors) -> Any:
    """The squared length in the transverse plane."""
    return square(rho(v)) if "rho" in azimuthal(v) else square(x(v)) + square(y(v))


def phi(v: Vectors) -> Any:
    """The azimuthal angle: as stored, or else between -pi and pi."""
    held = azimuthal(v)
    return v[held["phi"]] if "phi" in held else np.arctan2(y(v), x(v))


def z(v: Vectors) -> Any:
    """The third Cartesian component."""
    held = longitudinal(v)
    if "z" in held:
        return v[held["z"]]
    if "eta" in held:
        return rho(v) * cottheta(v)
    across, sine = rho(v), sintheta(v)
    return across * costheta(v) / (sine + both_zero(across, sine))


def eta(v: Vectors) -> Any:
    """The pseudorapidity."""
    held = longitudinal(v)
    if "eta" in held:
        return v[held["eta"]]
    if "theta" in held:
        return np.arcsinh(cottheta(v))
    along, across = z(v), rho(v)
    return np.arcsinh(along / (across + both_zero(along, across)))


def theta(v: Vectors) -> Any:
    """The polar angle, between 0 and pi."""
    held = longitudinal(v)
    if "theta" in held:
        return v[held["theta"]]
    if "eta" in held:
        return 2.0 * np.arctan(np.exp(-eta(v)))
    # Adding zero clears the sign of -0.0, which would point a null vector backwards.
    return np.arctan2(rho(v), z(v) + 0)


def costheta(v: Vectors) -> Any:
    """The cosine of the polar angle."""
    held = longitudinal(v)
    if "eta" in held:
        return np.tanh(eta(v))
    if "theta" in held:
        return np.cos(theta(v))
    length = mag(v)
    null = length == 0
    return (z(v) + null) / (length + null)


def sintheta(v: Vectors) -> Any:
    """The sine of the polar angle."""
    held = longitudinal(v)
    if "eta" in held:
        return 1 / np.cosh(eta(v))
    if "theta" in held:
        return abs(np.sin(theta(v)))  # In float32, pi is rounded up, and its sine is negative.
    length = mag(v)
    return rho(v) / (length + (length == 0))


def cottheta(v: Vectors) -> Any:
    """The cotangent of the polar angle."""
    held = longitudinal(v)
    if "eta" in held:
        return sinh(eta(v))
    if "theta" in held:
        return costheta(v) / sintheta(v)
    along, across = z(v), rho(v)
    return (along + both_zero(along, across)) / across


def mag(v: Vectors) -> Any:
    """The length in three dimensions."""
    return np.sqrt(mag2(v))


def mag2(v: Vectors) -> Any:
    """The squared length in three dimensions."""
    return rho2(v) + square(z(v))


def t(v: Vectors) -> Any:
    """The time component, or energy."""
    held = temporal(v)
    return v[held["t"]] if "t" in held else _t_given_z(v, z(v))


def t2(v: Vectors) -> Any:
    """The square of the time component."""
    return square(t(v)) if "t" in temporal(v) else _t2_given_z(v, z(v))


def z_and_t(v: Vectors) -> tuple[Any, Any]:
    """The last two Cartesian components, of which the second may need the first."""
    along = z(v)
    return along, t(v) if "t" in temporal(v) else _t_given_z(v, along)


def _t_given_z(v: Vectors, along: Any) -> Any:
    size, sign = np.sqrt(_t2_given_z(v, along)), energy_sign(v)
    return size if sign is None else size * sign


def _t2_given_z(v: Vectors, along: Any) -> Any:
    return np.maximum(rho2(v) + square(along) + tau2(v), 0)


def tau(v: Vectors) -> Any:
    """The proper time, or invariant mass. It is negative where its square is."""
    held = temporal(v)
    return v[held["tau"]] if "tau" in held else _signed_root(tau2(v))


def tau2(v: Vectors) -> Any:
    """The squared proper time, or mass. It is negative for a spacelike vector."""
    if "tau" in temporal(v):
        stored = _with_room(tau(v))
        return stored * abs(stored)
    return _tau2_from_t(v)


@in_float64
def _tau2_from_t(v: Vectors) -> Any:
    return transverse_mass2(v) - rho2(v)


def beta(v: Vectors) -> Any:
    """The speed, as a fraction of that of light."""
    length, time = mag(v), t(v)
    return length / (time + both_zero(length, time))


def gamma(v: Vectors) -> Any:
    """The Lorentz factor."""
    time, proper = t(v), tau(v)
    return (time + both_zero(time, proper)) / proper


def rapidity(v: Vectors) -> Any:
    """The rapidity along the z axis."""
    along, squared = z(v), transverse_mass2(v)
    if "t" in temporal(v):
        time, across = t(v), rho2(v)
        # Far forward, a light particle's energy is rounded to its z, or below. It is then massless
        # as far as its fields can tell, and its rapidity is not infinite.
        rounding = 4 * float(np.finfo(np.result_type(dtype_of(time), 1.0)).eps) * square(time)
        squared = where((squared <= 0) & (across - squared < rounding), across, squared)
        along = along * np.sign(time)
    elif (sign := energy_sign(v)) is not None:
        along = along * sign
    return np.arcsinh(along / np.sqrt(squared + both_zero(along, squared)))


@in_float64
def transverse_energy(v: Vectors) -> Any:
    """The energy times the sine of the polar angle."""
    return t(v) * sintheta(v)


@in_float64
def transverse_energy2(v: Vectors) -> Any:
    """The square of the transverse energy."""
    return square(transverse_energy(v))


def transverse_mass(v: Vectors) -> Any:
    """The transverse mass. It is negative where its square is."""
    return _signed_root(transverse_mass2(v))


@in_float64
def transverse_mass2(v: Vectors) -> Any:
    """The squared energy less the square of the momentum along the z axis."""
    if "tau" in temporal(v):
        return tau2(v) + rho2(v)
    time, along = t(v), z(v)
    return (time - along) * (time + along)


BY_NAME = {f.__name__: f for f in (x, y, rho, phi, z, eta, theta, t, tau)}
"""The function for each coordinate that a vector can store."""


def square(value: Any) -> Any:
    """Return a value times itself."""
    value = _with_room(value)
    return value * value


def _with_room(value: Any) -> Any:
    """Give integers, such as momenta in MeV, room for their squares."""
    return converted(value, np.int64) if dtype_of(value).kind in "iu" else value


@formula
def angle_between(xp: NumpyLike, first: Value, second: Value) -> Value:
    """Return the difference of two angles, between -pi and pi."""
    # Unlike a remainder, this vectorises, and it leaves a difference in range exactly as it was.
    turns = xp.map("floor", xp.divide(xp.add(xp.subtract(first, second), math.pi), math.tau))
    # Angles on either side of pi are each moved by half a turn, which is exact. Their difference,
    # nearly a whole turn, would be rounded more coarsely than either of them.
    half = xp.multiply(turns, _PI)
    nearly = xp.subtract(xp.subtract(first, half), xp.add(second, half))
    return xp.subtract(nearly, xp.multiply(turns, _REST_OF_A_TURN))


def _signed_root(value: Any) -> Any:
    return np.copysign(np.sqrt(abs(value)), value)


def both_zero(numerator: Any, denominator: Any) -> Any:
    """Return where a ratio is 0/0. Added to its bottom or its top, this makes it 0 or infinite."""
    return (numerator == 0) & (denominator == 0)
