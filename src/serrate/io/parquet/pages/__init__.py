"""Parquet's pages of numbers, times and strings, decoded straight into flat buffers.

Parquet stores the structure of a collection's lists again in each of its columns, as repetition and
definition levels, and pyarrow rebuilds the lists from every one. Here one column gives the lists,
and the others only their values, which is faster. Start at `decoder`.

On damaged bytes these functions usually raise `ValueError`, but may raise anything.
"""
