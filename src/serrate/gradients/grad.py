"""`sr.grad`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from serrate.gradients.value_and_grad import value_and_grad


def grad(
    function: Callable[[Any], Any],
    *,
    has_aux: bool = False,
    backend: str | None = None,
    **dask_options: Any,
) -> Callable[[Any], Any]:
    """Like `value_and_grad`, but give just the gradient; or with ``has_aux``, ``(gradient, aux)``.

    >>> x = sr.Array([[1.0, 2.0], [], [3.0]]).repartition(npartitions=2)
    >>> sr.grad(lambda p: sr.sum(p[0] * x + p[1]))(np.array([1.0, 0.0]))
    array([6., 3.])
    """
    both = value_and_grad(function, has_aux=has_aux, backend=backend, **dask_options)

    def step(parameters: Any) -> Any:
        value, gradient = both(parameters)
        return (gradient, value[1]) if has_aux else gradient

    return step
