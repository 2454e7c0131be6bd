"""Fused groups of nodes, as one loop IR and as native kernels."""
