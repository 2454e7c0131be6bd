"""CMS NanoAOD: the ``"nanoaod"`` schema, and the behaviours of its collections."""

from serrate.physics.nanoaod import collections, generator, schema  # noqa: F401  They register themselves.

__all__: list[str] = []
