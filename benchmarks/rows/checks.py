"""Comparing the bins of two runs."""

import click
import numpy as np

# Sums of float64 in another order. One misplaced entry among 10^9 is twenty times as much.
SUMMING = 1e-10


def require_agreement(what, actual, expected, tolerance=SUMMING, moved=0):
    """Return the most weight that is in other bins in any one histogram, or stop if it is too much.

    A histogram's bins may differ, in all, by a ``tolerance`` of their size, and further by as much
    as if ``moved`` entries of weight 1 had changed bins.
    """
    if actual.keys() != expected.keys():
        raise click.ClickException(f"{what} have different histograms")
    largest = 0.0
    for name, bins in expected.items():
        error, size = np.abs(np.subtract(actual[name], bins)).sum(), np.abs(bins).sum()
        if not error <= tolerance * size + 2 * moved:
            raise click.ClickException(f"{what} differ on {name}, by {error:g} in {size:g}")
        largest = max(largest, error / 2)
    return largest
