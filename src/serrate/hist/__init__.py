"""Histograms that are filled with lazy or eager arrays. ``axis`` and ``storage`` are hist's own."""

from hist import axis, storage

from serrate.hist.histogram import Hist

__all__ = ["Hist", "axis", "storage"]
