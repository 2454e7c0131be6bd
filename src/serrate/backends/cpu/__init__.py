"""The NumPy backend: eager arrays in NumPy, and programs as fused, tiled native code."""
