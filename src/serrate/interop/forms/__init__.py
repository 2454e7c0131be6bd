"""Awkward's storage format: a JSON form that describes the nesting, and named flat buffers."""
