"""Sums, extrema, running sums and statistics, along any axis.

`method` defines what a reduction must provide, and `reducers`, `extrema` and `statistics` provide
it. `along_axis` applies one to a layout.
"""
