"""Each coordinate of a vector, from whichever ones it stores.

These are functions, and call one another as such, because a field hides an attribute of the same
name. Each reads only the fields that it needs, and its constants are Python numbers, which leave
float32 as it is.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from serrate.physics.vectors.hyperbolic import sinh
from serrate.physics.vectors.stored import Vectors, azimuthal, longitudinal, temporal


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
    return v[held["z"]] if "z" in held else rho(v) * cottheta(v)


def eta(v: Vectors) -> Any:
    """The pseudorapidity."""
    held = longitudinal(v)
    if "eta" in held:
        return v[held["eta"]]
    if "theta" in held:
        return -np.log(np.tan(0.5 * theta(v)))
    along, across = z(v), rho(v)
    return np.arcsinh(along / (across + _both_zero(along, across)))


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


def cottheta(v: Vectors) -> Any:
    """The cotangent of the polar angle."""
    held = longitudinal(v)
    if "eta" in held:
        return sinh(eta(v))
    if "theta" in held:
        return 1 / np.tan(theta(v))
    along, across = z(v), rho(v)
    return (along + _both_zero(along, across)) / across


def mag(v: Vectors) -> Any:
    """The length in three dimensions."""
    return np.sqrt(mag2(v))


def mag2(v: Vectors) -> Any:
    """The squared length in three dimensions."""
    return rho2(v) + square(z(v))


def t(v: Vectors) -> Any:
    """The time component, or energy."""
    held = temporal(v)
    return v[held["t"]] if "t" in held else np.sqrt(t2(v))


def t2(v: Vectors) -> Any:
    """The square of the time component."""
    return square(t(v)) if "t" in temporal(v) else _t2_given_z(v, z(v))


def z_and_t(v: Vectors) -> tuple[Any, Any]:
    """The last two Cartesian components, of which the second may need the first."""
    along = z(v)
    return along, t(v) if "t" in temporal(v) else np.sqrt(_t2_given_z(v, along))


def _t2_given_z(v: Vectors, along: Any) -> Any:
    return np.maximum(rho2(v) + square(along) + tau2(v), 0)


def tau(v: Vectors) -> Any:
    """The proper time, or invariant mass. It is negative where its square is."""
    held = temporal(v)
    return v[held["tau"]] if "tau" in held else _signed_root(tau2(v))


def tau2(v: Vectors) -> Any:
    """The squared proper time, or mass. It is negative for a spacelike vector."""
    if "tau" in temporal(v):
        stored = tau(v)
        return stored * abs(stored)
    return t2(v) - mag2(v)


def beta(v: Vectors) -> Any:
    """The speed, as a fraction of that of light."""
    length, time = mag(v), t(v)
    return length / (time + _both_zero(length, time))


def gamma(v: Vectors) -> Any:
    """The Lorentz factor."""
    time, proper = t(v), tau(v)
    return (time + _both_zero(time, proper)) / proper


def rapidity(v: Vectors) -> Any:
    """The rapidity along the z axis."""
    time, along = t(v), z(v)
    return 0.5 * np.log((time + along) / (time - along))


def transverse_energy(v: Vectors) -> Any:
    """The energy times the sine of the polar angle."""
    return t(v) * rho(v) / mag(v)


def transverse_energy2(v: Vectors) -> Any:
    """The square of the transverse energy."""
    return t2(v) * rho2(v) / mag2(v)


def transverse_mass(v: Vectors) -> Any:
    """The transverse mass. It is negative where its square is."""
    return _signed_root(transverse_mass2(v))


def transverse_mass2(v: Vectors) -> Any:
    """The squared energy less the square of the momentum along the z axis."""
    return tau2(v) + rho2(v) if "tau" in temporal(v) else t2(v) - square(z(v))


def square(value: Any) -> Any:
    """Return a value times itself."""
    return value * value


def wrapped(angle: Any) -> Any:
    """Return the same angle between -pi and pi."""
    # Unlike a remainder, this vectorises, and it leaves an angle in range exactly as it was.
    return angle - math.tau * np.floor((angle + math.pi) / math.tau)


def _signed_root(value: Any) -> Any:
    return np.copysign(np.sqrt(abs(value)), value)


def _both_zero(numerator: Any, denominator: Any) -> Any:
    """Return where a ratio is 0/0. Added to its bottom or its top, this makes it 0 or infinite."""
    return (numerator == 0) & (denominator == 0)
