"""Compiling kernels to machine code. Each is compiled once in a process, and cached on disk."""

from __future__ import annotations

import functools
import hashlib
import os
import threading
from collections.abc import Iterable

from serrate.backends.cpu.llvm.emitter import needs_vectorising
from serrate.backends.cpu.llvm.frame import ENTRY
from serrate.backends.cpu.llvm.kernel import Kernel, Procedure, render
from serrate.compiler import disk_cache
from serrate.version import __version__

_addresses: dict[Kernel, int] = {}
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):
    # A child must not inherit LLVM in the middle of another thread's compilation.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def addresses(kernels: Iterable[Kernel]) -> dict[Kernel, int]:
    """Return each kernel's address, compiling those that are new. Code is never unloaded."""
    wanted = dict.fromkeys(kernels)
    with _lock:
        missing = [kernel for kernel in wanted if kernel not in _addresses]
        if missing:
            _addresses.update(zip(missing, _compiler().load(missing), strict=True))
        return {kernel: _addresses[kernel] for kernel in wanted}


class _Compiler:
    def __init__(self) -> None:
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
        features = llvm.get_host_cpu_features().flatten()
        # The first CPUs with 64-byte vectors, which lack this extension, slow down to use them.
        self.vector_bytes = 64 if "+avx512vbmi2" in features else 32
        if triple.startswith("x86"):
            # Since Intel's fix for Downfall, its gather instructions are far slower than loads.
            features += ",+prefer-no-gather,+prefer-no-scatter"
        target = llvm.Target.from_triple(triple)
        self._llvm = llvm
        # The engine takes ownership of its machine, so the compiler has another.
        self._machine, owned = (
            target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
            for _ in range(2)
        )
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), owned)
        self._salt = repr((__version__, llvm.llvm_version_info, triple, cpu, features))
        self._loaded: set[str] = set()

    def load(self, kernels: list[Kernel]) -> list[int]:
        """Link kernels in one batch. Each is an object of its own, to be cached on its own."""
        names, makers = [], {}
        for kernel in kernels:
            text = render(kernel, self.vector_bytes)
            name = "k" + hashlib.sha256((self._salt + text).encode()).hexdigest()[:40]
            names.append(name)
            if name not in self._loaded:
                is_plain = isinstance(kernel, Procedure) or needs_vectorising(text)
                makers[name] = functools.partial(self._compile, text.replace(ENTRY, name), is_plain)
        for name, code in disk_cache.obtain(makers).items():
            self._engine.add_object_file(self._llvm.ObjectFileRef.from_data(code))
            self._loaded.add(name)
        self._engine.finalize_object()
        return [self._engine.get_function_address(name) for name in names]

    def _compile(self, text: str, is_plain: bool) -> bytes:
        """Optimise plainly written code in full, and only tidy what is written as it should run."""
        llvm = self._llvm
        with llvm.parse_assembly(text) as module:
            module.triple, module.data_layout = self._machine.triple, str(self._machine.target_data)
            module.verify()
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.loop_vectorization = tuning.slp_vectorization = True
            builder = llvm.create_pass_builder(self._machine, tuning)
            if is_plain:
                passes = builder.getModulePassManager()
            else:
                passes = llvm.create_new_module_pass_manager()
                passes.add_sroa_pass()
                passes.add_instruction_combine_pass()
                passes.add_simplify_cfg_pass()
                passes.add_loop_rotate_pass()
            passes.run(module, builder)
            return bytes(self._machine.emit_object(module))


_compiler = functools.cache(_Compiler)
