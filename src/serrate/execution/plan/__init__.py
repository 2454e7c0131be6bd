"""Cutting a traced program into phases: stages, which read a source, and the work between them."""
