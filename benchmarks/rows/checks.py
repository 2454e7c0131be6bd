"""Comparing the bins of two runs."""

import click
import numpy as np

# Sums of float64 in another order. One misplaced entry among 10^9 is ten times as much.
SUMMING = 1e-10


def require_agreement(what, actual, expected, tolerance=SUMMING):
    """Return the largest share of any histogram by which two runs differ, or stop if too large.

    The share is the summed size of the bins' differences over the summed size of the bins.
    """
    if actual.keys() != expected.keys():
        raise click.ClickException(f"{what} have different histograms")
    largest = 0.0
    for name, bins in expected.items():
        error, size = np.abs(np.subtract(actual[name], bins)).sum(), np.abs(bins).sum()
        if not error <= tolerance * size:
            raise click.ClickException(f"{what} differ on {name}, by {error:g} in {size:g}")
        largest = max(largest, error / size if error else 0.0)
    return largest
