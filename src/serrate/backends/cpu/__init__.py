"""The NumPy backend: eager arrays in NumPy, and programs as fused, tiled native code.

`nplike` defines each primitive in NumPy. To compile a program, `step_table` turns its schedule into
a table of calls to kernels, which `llvm` generates. `engine` runs that table on each tile.
"""
