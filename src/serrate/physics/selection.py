"""Named cuts on events."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import serrate.namespace as sr
from serrate.physics._per_event import known_length, per_event, require_length
from serrate.physics._values import is_array
from serrate.physics.cutflow import Cutflow, NminusOne, Sample
from serrate.physics.weights import Weights


class PackedSelection:
    """Named boolean masks of the same events, and their combinations.

    The masks are kept apart, so a combination reads only the columns of the cuts that it names.
    There is no limit on their number, and ``dtype`` has no effect.

    >>> selection = sr.physics.PackedSelection()
    >>> selection.add_multiple({"muon": [True, True, False], "jets": [True, None, True]})
    >>> selection.require(muon=True, jets=False).to_list()
    [False, True, False]
    >>> [int(count) for count in selection.cutflow("muon", "jets").result().nevcutflow]
    [3, 2, 1]
    """

    def __init__(self, dtype: DTypeLike = "uint32") -> None:
        self._masks: dict[str, sr.Array] = {}

    def __repr__(self) -> str:
        return f"PackedSelection(selections={tuple(self._masks)})"

    @property
    def names(self) -> list[str]:
        """The names of the cuts, in the order they were added."""
        return list(self._masks)

    def add(self, name: str, selection: Any, fill_value: bool = False) -> None:
        """Add a cut: a boolean for each event, where None counts as ``fill_value``."""
        if name in self._masks:
            raise ValueError(f"there is already a cut named {name!r}\nChoose another name.")
        self._masks[name] = self._checked(selection, f"the cut {name!r}", fill_value)

    def add_multiple(self, selections: Mapping[str, Any], fill_value: bool = False) -> None:
        """Add each of some cuts, by name."""
        for name, selection in selections.items():
            self.add(name, selection, fill_value)

    def require(self, /, **names: bool) -> sr.Array:
        """Return where each named cut has the value given for it."""
        masks = [self._mask(name) if value else ~self._mask(name) for name, value in names.items()]
        return functools.reduce(operator.and_, masks) if masks else self._everything()

    def all(self, *names: str) -> sr.Array:
        """Return where all the named cuts pass; with no names, every cut."""
        return self.require(**dict.fromkeys(names or self._masks, True))

    def allfalse(self, *names: str) -> sr.Array:
        """Return where all the named cuts fail; with no names, every cut."""
        return self.require(**dict.fromkeys(names or self._masks, False))

    def any(self, *names: str) -> sr.Array:
        """Return where at least one of the named cuts passes."""
        return ~self.require(**dict.fromkeys(names, False))

    def cutflow(
        self,
        *names: str,
        commonmask: Any = None,
        weights: Weights | None = None,
        weightsmodifier: str | None = None,
    ) -> Cutflow:
        """Return the yields after each cut alone, and after each with all before it.

        Only the events in ``commonmask`` count. With ``weights``, yields are also summed weights.
        """
        sample = self._sample(names, commonmask, weights, weightsmodifier)
        alone = [self._mask(name) for name in names]
        return Cutflow(names, sample, alone, list(itertools.accumulate(alone, operator.and_)))

    def nminusone(
        self,
        *names: str,
        commonmask: Any = None,
        weights: Weights | None = None,
        weightsmodifier: str | None = None,
    ) -> NminusOne:
        """Return the yields after all cuts but each one, and after all. Options are `cutflow`'s."""
        sample = self._sample(names, commonmask, weights, weightsmodifier)
        masks, start = [self._mask(name) for name in names], sample.everything
        before = list(itertools.accumulate(masks, operator.and_, initial=start))
        after = list(itertools.accumulate(masks[:0:-1], operator.and_, initial=start))[::-1]
        return NminusOne(names, sample, [*map(operator.and_, before[:-1], after), before[-1]])

    def _sample(
        self, names: Sequence[str], common: Any, weights: Weights | None, modifier: str | None
    ) -> Sample:
        if common is not None:
            common = self._checked(common, "commonmask", False)
        everything = sr.ones_like(self._mask(names[0])) if names else self._everything()
        return Sample(everything, common, weights, modifier)

    def _checked(self, given: Any, what: str, fill_value: bool) -> Any:
        mask = per_event(given, what, bool(fill_value))
        if not (is_array(mask) and mask.ndim and getattr(mask.type.content, "dtype", None) == bool):  # noqa: E721
            raise ValueError(
                f"{what} must be booleans, not {getattr(mask, 'type', type(mask).__name__)}\n"
                "Pass a comparison, such as events.MET.pt > 40."
            )
        require_length(mask, known_length(next(iter(self._masks.values()), None)), what)
        return mask

    def _mask(self, name: str) -> sr.Array:
        if name not in self._masks:
            raise ValueError(f"there is no cut named {name!r}\nUse one of {self.names}.")
        return self._masks[name]

    def _everything(self) -> sr.Array:
        if not self._masks:
            raise ValueError("the selection has no cuts\nAdd one first.")
        return sr.ones_like(next(iter(self._masks.values())), dtype=np.bool_)
