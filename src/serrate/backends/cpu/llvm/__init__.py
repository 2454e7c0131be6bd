"""Kernels for the host CPU, written as LLVM IR. Only `jit` needs LLVM itself."""
