"""correctionlib: its corrections become Serrate's own, which are fused."""

from __future__ import annotations

import contextlib
import functools
import json
from typing import Any

from serrate.adapters.calls import are_traced, by_rows
from serrate.adapters.patching import Target, adapts
from serrate.physics.corrections.correction_set import CorrectionSet
from serrate.physics.corrections.document import Place


@adapts("correctionlib.highlevel", "Correction.evaluate", "CompoundCorrection.evaluate")
def _evaluate(target: Target, correction: Any, *args: Any) -> Any:
    # Whatever the twin refuses is left to correctionlib, to evaluate or to refuse in its own words.
    with contextlib.suppress(AttributeError, NotImplementedError, TypeError, ValueError):
        if are_traced(args):
            is_compound = target.name.startswith("Compound")
            return _twin(correction._context._data, correction.name, is_compound).evaluate(*args)
    return by_rows(target, correction, *args)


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
