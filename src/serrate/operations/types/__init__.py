"""Changing the types of items."""
