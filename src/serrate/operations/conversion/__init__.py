"""Conversions to and from other kinds of array."""
