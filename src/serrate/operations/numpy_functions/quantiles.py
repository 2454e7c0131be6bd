"""NumPy's medians, quantiles and percentiles."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from serrate.algorithms.reduce.along_axis import without_nan
from serrate.algorithms.reduce.quantiles import METHODS
from serrate.array.array import wrap
from serrate.array.dispatch import implements
from serrate.array.operands import as_operand
from serrate.operations.numpy_functions._arguments import refuse
from serrate.operations.statistics.median import median
from serrate.operations.statistics.quantile import quantile


def _call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    name, given = function.__name__, inspect.signature(function).bind(*args, **kwargs).arguments
    refuse(name, out=given.pop("out", None))
    given.pop("overwrite_input", None)  # It only permits, and arrays never change.
    if given.pop("weights", None) is not None or given.get("method", "linear") not in METHODS:
        return NotImplemented
    array = given.pop("a")
    if name.startswith("nan"):
        layout, is_item = as_operand(array)
        array = wrap(without_nan(layout), is_item)
    if name.endswith("percentile"):
        given["q"] = np.asarray(given["q"], float) / 100
    return median(array, **given) if name.endswith("median") else quantile(array, **given)


for _name in "median", "quantile", "percentile":
    for _function in getattr(np, _name), getattr(np, f"nan{_name}"):
        implements(_function)(functools.partial(_call, _function))
