"""The CuPy backend: programs as CUDA kernels, on an NVIDIA GPU.

Waiting for a GPU is slow, so all of a tile's kernels are queued at once, although the host does not
yet know how long their results will be. `launch_plan` works out a section's kernels, `capacities`
guesses room for each length, `submission` lays out the memory, and `engine` runs the tile, and runs
it again if a guess was too small. `kernels` writes the CUDA C.
"""
