"""The CuPy backend: programs as CUDA kernels, on an NVIDIA GPU."""

from serrate.backends.cupy.backend import CupyBackend

__all__ = ["CupyBackend"]
