"""Histograms that are filled with lazy or eager arrays. ``axis`` and ``storage`` are hist's own.

A `Hist` holds no bins. Each fill is expressed in primitives (`fill`), and gives a `Block` of sums,
which are lazy if its arguments were. Computing the histogram computes its blocks, and adds them
into an ordinary `hist.Hist` (`assemble`).
"""

from hist import axis, storage

from serrate.hist.histogram import Hist

__all__ = ["Hist", "axis", "storage"]
