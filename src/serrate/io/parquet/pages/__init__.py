"""Parquet's pages of numbers, decoded straight into flat buffers.

pyarrow rebuilds a collection's lists for each of its columns. Here one column gives the lists, and
the others only their values. The functions raise `ValueError`, or anything else, on damaged bytes.
"""
