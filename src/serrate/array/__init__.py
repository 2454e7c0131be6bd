"""`Array`, behaviours, and the Awkward, NumPy and dask protocols."""
