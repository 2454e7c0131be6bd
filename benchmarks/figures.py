"""Measured ratios, their targets, and the table that shows them."""

import statistics
from dataclasses import dataclass, field

import click


@dataclass
class Figure:
    """The ratio of two measurements.

    Attributes:
        measured: The numerator and then the denominator, by name.
        headline: What the chart calls it, if it belongs there.
    """

    label: str
    measured: dict[str, float]
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "s"
    headline: str | None = None

    @property
    def ratio(self):
        numerator, denominator = self.measured.values()
        return numerator / denominator

    @property
    def is_met(self):
        """Whether the target holds, or None if there is none."""
        if self.at_least is not None:
            return self.ratio >= self.at_least
        return None if self.at_most is None else self.ratio <= self.at_most

    def __str__(self):
        digits = 3 if self.unit == "s" else 0
        cells = (f"{k:>13} {v:7.{digits}f} {self.unit:<3}" for k, v in self.measured.items())
        line = f"{self.label:<23}{''.join(cells)}{self.ratio:7.2f}x"
        if self.is_met is None:
            return line
        bound = f"<= {self.at_most:g}x" if self.at_least is None else f">= {self.at_least:g}x"
        return f"{line}  {bound:<8} {'met' if self.is_met else 'MISSED'}"


@dataclass
class Row:
    """The figures of one kind of work, with notes on how they were taken and checked."""

    title: str
    figures: list[Figure]
    notes: list[str] = field(default_factory=list)

    def show(self):
        click.echo("\n  ".join([self.title, *map(str, self.figures), *self.notes]) + "\n")


def cpu_seconds(runs, *names):
    """Return the CPU time of some runs, as a figure's measurements."""
    return {name: runs[name].cpu for name in names}


def geometric_mean(figures, **attributes):
    """Return the figure whose ratio is the geometric mean of others' ratios."""
    means = {
        name: statistics.geometric_mean(figure.measured[name] for figure in figures)
        for name in figures[0].measured
    }
    return Figure("geometric mean", means, **attributes)
