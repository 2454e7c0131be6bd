"""Running a program on the host CPU as fused, tiled kernels."""
