"""ATLAS's PHYSLITE: the ``"physlite"`` schema, and the behaviours of its collections."""

from serrate.physics.physlite import collections, schema  # noqa: F401  They register themselves.

__all__: list[str] = []
