"""Delphes, the fast detector simulation: the ``"delphes"`` schema."""

from serrate.physics.delphes import schema  # noqa: F401  It registers itself.

__all__: list[str] = []
