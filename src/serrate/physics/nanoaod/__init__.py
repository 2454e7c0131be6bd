"""CMS NanoAOD: its schemas, and the behaviours of its collections."""

from serrate.physics.nanoaod import collections, flavours, generator  # noqa: F401  They register.

__all__: list[str] = []
