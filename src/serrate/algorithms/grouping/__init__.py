"""Sorting, and finding equal items."""
