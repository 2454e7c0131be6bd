"""Programs over flat buffers: nodes, primitives and passes. Knows nothing of nesting."""

# No node can be built until its primitive is defined.
from serrate.ir import primitives  # noqa: F401
