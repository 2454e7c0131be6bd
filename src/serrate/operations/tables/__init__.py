"""Sorting, grouping and joining rows by their keys, across partitions."""
