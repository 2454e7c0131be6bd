"""Lazy, partitioned arrays for nested, ragged data."""
