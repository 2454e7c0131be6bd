"""Cutting a traced program into stages, each of which is one pass over a source."""
