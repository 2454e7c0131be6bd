"""`sr.value_and_grad`."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from serrate.gradients.parameters import map_leaves, values_of
from serrate.gradients.traced import Traced


def value_and_grad(
    function: Callable[[Any], Any],
    *,
    has_aux: bool = False,
    backend: str | None = None,
    **dask_options: Any,
) -> Callable[[Any], tuple[Any, Any]]:
    """Return a function from parameters to ``(value, gradient)``, over all partitions.

    Parameters are floats and small arrays, alone or in dicts, lists and tuples. The gradient has
    the same structure, in NumPy's float64. ``function`` runs once for each structure and shape of
    parameters, so whatever else it uses is fixed from then on.

    Args:
        function: Takes the parameters as lazy float64 values, and returns a lazy scalar.
        has_aux: Whether ``function`` returns ``(loss, aux)``. The lazy arrays and histograms in
            ``aux`` are then computed too, and the result is ``((value, aux), gradient)``.
        backend: The backend for every partition. By default, each worker chooses its own.
        **dask_options: Passed to `dask.compute`, such as ``scheduler="sync"``.

    >>> x = sr.Array([[1.0, 2.0], [], [3.0]]).repartition(npartitions=2)
    >>> step = sr.value_and_grad(lambda p: sr.sum((x - p["centre"]) ** 2))
    >>> step({"centre": 1.0})
    (np.float64(5.0), {'centre': np.float64(-6.0)})
    """
    if not callable(function):
        raise TypeError(
            f"expected a function, but got {type(function).__name__}\n"
            "Pass one that takes the parameters and returns the loss."
        )
    traces: dict[Hashable, Traced] = {}

    def step(parameters: Any) -> tuple[Any, Any]:
        values = values_of(parameters)
        shapes = frozenset((name, value.shape) for name, value in values.items())
        if shapes not in traces:
            traces[shapes] = Traced(function, parameters, has_aux)
        value, gradient, aux = traces[shapes].compute(values, backend, **dask_options)
        gradients = map_leaves(lambda name, _: gradient[name], parameters)
        return (value, aux) if has_aux else value, gradients

    return step
