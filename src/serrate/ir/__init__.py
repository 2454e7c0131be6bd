"""Programs over flat buffers: nodes, primitives and passes. Knows nothing of nesting."""
