"""Comparing whole arrays."""
