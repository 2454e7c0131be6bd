"""Strings, which are lists of bytes that count as single values."""
