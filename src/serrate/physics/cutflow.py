"""How many events pass the cuts of a selection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import serrate.namespace as sr
from serrate.physics._values import Value
from serrate.physics.plotted import Variable, variables
from serrate.physics.weights import Weights


class Sample:
    """The events that yields are counted among, and their weights."""

    def __init__(
        self, everything: Any, common: Any, weights: Weights | None, modifier: str | None
    ) -> None:
        self.everything, self.common = everything, common
        self.weights, self.modifier = weights, modifier
        self.weight = None if weights is None else weights.weight(modifier)
        self.is_plain = common is None and weights is None

    def steps(self, masks: Sequence[Any]) -> list[Any]:
        """Return the mask before any cut, and then each of some masks, within the sample."""
        if self.common is None:
            return [self.everything, *masks]
        return [self.common, *(mask & self.common for mask in masks)]

    def counts(self, steps: Sequence[Any]) -> list[Value]:
        """Return the number of events at each step."""
        return [sr.sum(mask) for mask in steps]

    def sums(self, steps: Sequence[Any]) -> list[Value] | None:
        """Return the sum of weights at each step, if there are weights."""
        if self.weight is None:
            return None
        return [sr.sum(sr.where(mask, self.weight, 0.0)) for mask in steps]

    def described(self, includeweights: bool | None) -> tuple[Weights | None, str | None]:
        """Return the weights and their modifier, unless they are not wanted."""
        return (None, None) if includeweights is False else (self.weights, self.modifier)

    def histogram(
        self,
        steps: Sequence[Any],
        name: str,
        weighted: bool | None,
        scale: float | None,
        categorical: Mapping[str, Any] | None,
        label: str = "",
        variable: Variable | None = None,
    ) -> Any:
        """Return a histogram with a bin for each step, after the axis of a variable if given."""
        if weighted and self.weight is None:
            raise ValueError("there are no weights\nPass weights= to cutflow or nminusone.")
        weighted = self.weight is not None if weighted is None else weighted
        from serrate import hist  # Slow to import, and most cutflows are only printed.

        axes = [hist.axis.Integer(0, len(steps), name=name, label=label)]
        before, categories = [], []
        if variable is not None:
            axes.insert(0, variable.axis)
            before.append(variable.values)
        if categorical is not None:
            axes.append(categorical["axis"])
            categories.append(categorical["values"])
        weight = self.weight if weighted else None
        if scale is not None:
            weight = scale if weight is None else weight * scale
        storage = hist.storage.Weight() if weighted else hist.storage.Double()
        histogram = hist.Hist(*axes, storage=storage)
        for step, mask in enumerate(steps):
            passing = sr.mask(sr.full_like(mask, step, int), mask)
            histogram.fill(*before, passing, *categories, weight=weight)
        return histogram


class CutflowResult(NamedTuple):
    """Counts, which start with the one before any cut, and masks, which do not."""

    labels: list[str]
    nevonecut: list[Value]
    nevcutflow: list[Value]
    masksonecut: list[Any]
    maskscutflow: list[Any]


class ExtendedCutflowResult(NamedTuple):
    """The result of a cutflow with weights or a common mask."""

    labels: list[str]
    nevonecut: list[Value]
    nevcutflow: list[Value]
    masksonecut: list[Any]
    maskscutflow: list[Any]
    commonmask: Any
    wgtevonecut: list[Value] | None
    wgtevcutflow: list[Value] | None
    weights: Weights | None
    weightsmodifier: str | None


class NminusOneResult(NamedTuple):
    """Counts, which start with the one before any cut, and masks, which do not."""

    labels: list[str]
    nev: list[Value]
    masks: list[Any]


class ExtendedNminusOneResult(NamedTuple):
    """The result of an N-1 study with weights or a common mask."""

    labels: list[str]
    nev: list[Value]
    masks: list[Any]
    commonmask: Any
    wgtev: list[Value] | None
    weights: Weights | None
    weightsmodifier: str | None


class Cutflow:
    """What `PackedSelection.cutflow` returns. Its numbers and histograms are lazy if cuts are."""

    def __init__(
        self, names: Sequence[str], sample: Sample, alone: Sequence[Any], in_turn: Sequence[Any]
    ) -> None:
        self._labels, self._sample = ["initial", *names], sample
        self._alone, self._in_turn = sample.steps(alone), sample.steps(in_turn)

    def result(self, includeweights: bool | None = None) -> CutflowResult | ExtendedCutflowResult:
        """Return the labels, yields and masks."""
        sample, alone, in_turn = self._sample, self._alone, self._in_turn
        counts = sample.counts(alone), sample.counts(in_turn)
        plain = CutflowResult(list(self._labels), *counts, alone[1:], in_turn[1:])
        if sample.is_plain:
            return plain
        sums = sample.sums(alone), sample.sums(in_turn)
        return ExtendedCutflowResult(
            *plain, sample.common, *sums, *sample.described(includeweights)
        )

    def yieldhist(
        self,
        weighted: bool | None = None,
        scale: float | None = None,
        categorical: Mapping[str, Any] | None = None,
    ) -> tuple[Any, ...]:
        """Return histograms of the yields after each cut alone and in turn, and their labels.

        ``categorical`` adds an ``"axis"`` with ``"values"``; its ``"labels"`` are returned last.
        """
        return (
            self._sample.histogram(self._alone, "onecut", weighted, scale, categorical),
            self._sample.histogram(self._in_turn, "cutflow", weighted, scale, categorical),
            *_labels(self._labels, categorical),
        )

    def plot_vars(
        self,
        vars: Mapping[str, Any],
        axes: Sequence[Any] | None = None,
        bins: Sequence[int | None] | None = None,
        start: Sequence[float | None] | None = None,
        stop: Sequence[float | None] | None = None,
        edges: Sequence[Any] | None = None,
        transform: Sequence[Any] | None = None,
        weighted: bool | None = None,
        scale: float | None = None,
        categorical: Mapping[str, Any] | None = None,
    ) -> tuple[Any, ...]:
        """Return each variable's histogram after each cut alone, then in turn, and their labels.

        ``vars`` has an array for each name, with a value or a list for each event. ``axes`` has
        their axes, in order. Otherwise each axis comes from the same place in ``edges``, or in
        ``bins`` (20), ``start``, ``stop`` and ``transform``. An eager array needs no range. The
        other options are `yieldhist`'s.
        """
        sample, options = self._sample, (weighted, scale, categorical)
        plotted = variables(vars, sample.everything, axes, bins, start, stop, edges, transform)
        return (
            [sample.histogram(self._alone, "onecut", *options, variable=x) for x in plotted],
            [sample.histogram(self._in_turn, "cutflow", *options, variable=x) for x in plotted],
            *_labels(self._labels, categorical),
        )

    def print(self, weighted: bool | None = None, scale: float | None = None) -> None:
        """Compute the yields, and print them as a table."""
        _print(self._labels, self.yieldhist(weighted, scale)[:2], ["alone", "in turn"])


class NminusOne:
    """What `PackedSelection.nminusone` returns. Its numbers and histogram are lazy if cuts are."""

    def __init__(self, names: Sequence[str], sample: Sample, masks: Sequence[Any]) -> None:
        self._labels = ["initial", *(f"N - {name}" for name in names), "N"]
        self._sample, self._steps = sample, sample.steps(masks)

    def result(
        self, includeweights: bool | None = None
    ) -> NminusOneResult | ExtendedNminusOneResult:
        """Return the labels, yields and masks."""
        sample, steps = self._sample, self._steps
        plain = NminusOneResult(list(self._labels), sample.counts(steps), steps[1:])
        if sample.is_plain:
            return plain
        return ExtendedNminusOneResult(
            *plain, sample.common, sample.sums(steps), *sample.described(includeweights)
        )

    def yieldhist(
        self,
        weighted: bool | None = None,
        scale: float | None = None,
        categorical: Mapping[str, Any] | None = None,
    ) -> tuple[Any, ...]:
        """Return a histogram of the yields, and its labels. Options are `Cutflow.yieldhist`'s."""
        return (
            self._sample.histogram(self._steps, "nminusone", weighted, scale, categorical, "N-1"),
            *_labels(self._labels, categorical),
        )

    def plot_vars(
        self,
        vars: Mapping[str, Any],
        axes: Sequence[Any] | None = None,
        bins: Sequence[int | None] | None = None,
        start: Sequence[float | None] | None = None,
        stop: Sequence[float | None] | None = None,
        edges: Sequence[Any] | None = None,
        transform: Sequence[Any] | None = None,
        weighted: bool | None = None,
        scale: float | None = None,
        categorical: Mapping[str, Any] | None = None,
    ) -> tuple[Any, ...]:
        """Return each variable's histogram, and the labels. Options are `Cutflow.plot_vars`'s."""
        sample, options = self._sample, (weighted, scale, categorical)
        plotted = variables(vars, sample.everything, axes, bins, start, stop, edges, transform)
        return (
            [sample.histogram(self._steps, "nminusone", *options, variable=x) for x in plotted],
            *_labels(self._labels, categorical),
        )

    def print(self, weighted: bool | None = None, scale: float | None = None) -> None:
        """Compute the yields, and print them as a table."""
        _print(self._labels, self.yieldhist(weighted, scale)[:1], ["passing"])


def _labels(steps: Sequence[str], categorical: Mapping[str, Any] | None) -> list[Any]:
    return [list(steps)] if categorical is None else [list(steps), categorical.get("labels")]


def _print(labels: Sequence[str], histograms: Sequence[Any], titles: Sequence[str]) -> None:
    columns = [histogram.values() for histogram in sr.compute(*histograms)]
    width = max(map(len, labels))
    print(" " * width, *(f"{title:>14}{'':9}" for title in titles))
    for step, label in enumerate(labels):
        cells = (f"{x[step]:14.10g} {x[step] / (x[0] or 1):8.1%}" for x in columns)
        print(label.ljust(width), *cells)
