"""correctionlib: its corrections become Serrate's own, which are fused."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from serrate.adapters.calls import are_traced, by_rows
from serrate.adapters.patching import Target, adapts, arrays_in
from serrate.array.array import Array
from serrate.array.operands import to_layout
from serrate.array.value_requests import asking
from serrate.execution.deferred.evaluator import EVALUATOR
from serrate.layouts.move import move
from serrate.physics.corrections.correction_set import CorrectionSet
from serrate.physics.corrections.document import Place

_FEWEST_ITEMS = 20_000
"""For fewer NumPy values, correctionlib is done before a twin has been traced."""
_REFUSALS = (AttributeError, LookupError, NotImplementedError, TypeError, ValueError)


@adapts(
    "correctionlib.highlevel", "Correction.evaluate", "CompoundCorrection.evaluate", every_call=True
)
def _evaluate(target: Target, original: Callable[..., Any], correction: Any, *args: Any) -> Any:
    xp = EVALUATOR.get()
    # Whatever the twin refuses is left to correctionlib, to evaluate or to refuse in its own words.
    with contextlib.suppress(*_REFUSALS):
        if are_traced(args):
            return _twin_of(target, correction).evaluate(*args)
        if xp is not None and _are_long_columns(args):
            given = [Array(move(to_layout(x), xp)) if type(x) is np.ndarray else x for x in args]
            with asking(f"call {target.name} on NumPy arrays", "Serrate's arrays, as they are"):
                return np.asarray(_twin_of(target, correction).evaluate(*given))
    return by_rows(target, correction, *args) if arrays_in(args) else original(correction, *args)


def _are_long_columns(args: Sequence[Any]) -> bool:
    arrays = [x for x in args if not isinstance(x, str | int | float)]
    if not arrays or any(type(x) is not np.ndarray for x in arrays):
        return False
    return {x.shape for x in arrays} == {(arrays[0].size,)} and arrays[0].size >= _FEWEST_ITEMS


def _twin_of(target: Target, correction: Any) -> Any:
    return _twin(correction._context._data, correction.name, target.name.startswith("Compound"))


@functools.lru_cache(maxsize=512)
def _twin(text: str, name: str, is_compound: bool) -> Any:
    """Read one correction and no more, since a file may have hundreds."""
    document = _parsed(text)
    stacks = (
        [x for x in document["compound_corrections"] if x["name"] == name] if is_compound else []
    )
    names = stacks[0]["stack"] if is_compound else [name]
    needed = [each for each in document["corrections"] if each["name"] in names]
    part = {**document, "corrections": needed, "compound_corrections": stacks}
    twins = CorrectionSet(Place(part, None, "the correction set"))
    return twins.compound[name] if is_compound else twins[name]


_parsed = functools.lru_cache(maxsize=2)(json.loads)
