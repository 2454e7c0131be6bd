"""Repeating and reordering the items along an axis."""
