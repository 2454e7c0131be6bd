"""Backends, and the registry that finds them."""
