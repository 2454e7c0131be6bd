"""Sums, extrema, running sums and statistics, along any axis."""
