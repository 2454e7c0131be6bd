"""The loop IR and the other primitives as CUDA C. Nothing here needs CuPy or a GPU."""
