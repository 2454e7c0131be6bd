"""Launching Serrate's CUDA kernels through CuPy, for eager arrays and for programs alike."""
