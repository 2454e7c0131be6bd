"""`sr.backend`."""

from __future__ import annotations

from serrate.array import dispatch
from serrate.array.operands import ArrayLike
from serrate.backends.lookup import backend_of
from serrate.layouts.move import common_nplike
from serrate.operations.registration import operation


@operation
def backend(*arrays: ArrayLike) -> str:
    """Return the name of the backend on which some arrays would be combined.

    It is ``"numpy"``, ``"cupy"`` or ``"jax"``; or ``"typetracer"`` if any is lazy, since a lazy
    array gets a real backend only on the workers. Python values and Awkward arrays count as
    ``"numpy"``, which joins any other. Two device backends are an error. ``ak.backend`` gives
    Awkward's names, ``"cpu"`` and ``"cuda"``, for the first two.

    >>> sr.backend(sr.Array([1, 2]))
    'numpy'
    >>> sr.backend(np.arange(2), sr.typetracer("int64"))
    'typetracer'
    """
    if not arrays:
        raise TypeError("backend needs an array\nPass one or more.")
    owners = filter(None, map(backend_of, arrays))
    return common_nplike(owner.nplike for owner in owners).name


def _as_awkward_names_it(*arrays: ArrayLike) -> str:
    name = backend(*arrays)
    return {"numpy": "cpu", "cupy": "cuda"}.get(name, name)


dispatch.AWKWARD["backend"] = _as_awkward_names_it
