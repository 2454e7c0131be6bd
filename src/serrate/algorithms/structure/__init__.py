"""Changing how items are nested, named, ordered or typed."""
