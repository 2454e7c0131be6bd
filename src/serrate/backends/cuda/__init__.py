"""The CuPy backend: programs as CUDA kernels, on an NVIDIA GPU."""
