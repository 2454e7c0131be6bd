"""The loop IR and the other primitives as LLVM IR, and compiling that."""

# Importing these declares their routines.
from serrate.backends.cpu.llvm import routines, segments

__all__ = ["routines", "segments"]
