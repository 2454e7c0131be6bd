"""Combinations and Cartesian products."""
