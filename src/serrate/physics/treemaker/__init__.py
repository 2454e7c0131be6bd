"""CMS TreeMaker n-tuples: the ``"treemaker"`` schema."""

from serrate.physics.treemaker import schema  # noqa: F401  It registers itself.

__all__: list[str] = []
