"""Digests of values, functions and stages that are the same in every process.

Source lines and file names play no part. Installed libraries are known by name and version, and
all other code by what it does: its instructions, and every value that it can reach by name.
"""

from __future__ import annotations

import dataclasses
import dis
import enum
import functools
import hashlib
import importlib.util
import os
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np

from serrate.execution.plan.plan import Stage
from serrate.ir.digest import digest_of
from serrate.ir.opaque import Opaque

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, types.EllipsisType)
_DYNAMIC = frozenset({"eval", "exec", "globals", "__import__", "import_module"})
_CLASS_NOTES = frozenset(
    {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__"}
    | {"_abc_impl", "__annotations__", "__dataclass_fields__", "__dataclass_params__"}
    | {"__annotate_func__", "__annotations_cache__", "__orig_bases__"}
)


class UnhashableError(Exception):
    """Something could change without its digest changing."""


def digest(value: object) -> bytes:
    """Return a digest that changes whenever a value does."""
    try:
        return _Hasher().digest(value)
    except UnhashableError:
        raise
    except Exception as error:  # An object may refuse to be taken apart in any way it likes.
        raise UnhashableError(f"{type(error).__name__}: {error}") from error


def stage_digest(stage: Stage) -> bytes:
    """Return a digest of what a stage computes from its inputs and parameters."""

    @functools.cache
    def by_content(opaque: Opaque) -> object:
        try:
            return opaque.extent, opaque.dtypes, digest(opaque.function)
        except UnhashableError as error:
            raise UnhashableError(f"{opaque.name} cannot be hashed ({error})") from error

    folds = [
        (fold.positions, fold.combine and digest_of(fold.combine.outputs, None, by_content))
        for fold in stage.folds
    ]
    folds += [(fold.positions, repr(by_content(fold.drain))) for fold in stage.folds if fold.drain]
    counts = [*stage.counts.values()], [*stage.carries.items()]
    return digest_of(stage.program.outputs, (folds, counts), by_content).encode()


class _Hasher:
    def __init__(self) -> None:
        self._open: dict[int, int] = {}
        # Each value is kept beside its digest, so that no other takes its id.
        self._done: dict[int, tuple[object, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            is_bytes = isinstance(value, bytes)
            return hashlib.sha256(
                b"b" + value if is_bytes else b"r" + ascii(value).encode()
            ).digest()
        if id(value) in self._done:
            return self._done[id(value)][1]
        if id(value) in self._open:
            return self.digest(f"cycle {len(self._open) - self._open[id(value)]}")
        self._open[id(value)] = len(self._open)
        parts = [self.digest(part) for part in self._parts(value)]
        del self._open[id(value)]
        result = hashlib.sha256(b"c" + b"".join(parts)).digest()
        self._done[id(value)] = value, result
        return result

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind in (dict, types.MappingProxyType):
            return ["dict", *value.keys(), *value.values()]
        if kind in (set, frozenset):
            # Hash each item separately, since a set's order differs from process to process.
            return ["set", *sorted(_Hasher().digest(item) for item in value)]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", repr(value.dtype), value.shape, value.tobytes()]
        if isinstance(value, enum.Enum):
            return ["enum", kind.__qualname__, value.name, value.value]
        if isinstance(value, types.ModuleType):
            return _module(value)
        if isinstance(value, type):
            return _class(value)
        if isinstance(value, types.FunctionType):
            return _function(value)
        if isinstance(value, types.CodeType):
            return _code(value)
        return _instance(value)


def _instance(value: Any) -> list[Any]:
    kind = type(value)
    if isinstance(value, types.MethodType):
        return ["method", value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [kind, value.__func__]
    if isinstance(value, property):
        return [kind, value.fget]
    if isinstance(value, functools.cached_property):
        return [kind, value.func]
    if isinstance(value, types.MemberDescriptorType):
        return [kind, value.__name__]
    if kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
        # Its pickle holds a random identifier.
        return [kind, value.py_func, value.targetoptions]
    if kind.__module__.startswith("serrate.") and dataclasses.is_dataclass(kind):
        # Its __dict__ also holds whichever properties happen to have been cached.
        fields = [getattr(value, field.name) for field in dataclasses.fields(kind)]
        # A random identifier only keeps one process's caches apart.
        return [kind, *(field for field in fields if not isinstance(field, uuid.UUID))]
    if isinstance(value, np.ufunc):
        home = getattr(value, "__module__", None) or "numpy"
        if "(vectorized)" in value.__name__ or not _is_ufunc_of_library(value):
            raise UnhashableError(f"the code of the ufunc {value.__name__} is not known")
        return ["ufunc", value.__name__, _library(home)]
    reduced = value.__reduce_ex__(4)
    if not isinstance(reduced, str):
        return ["object", *(list(x) if isinstance(x, Iterator) else x for x in reduced)]
    if hasattr(value, "__wrapped__"):
        return [kind, value.__wrapped__]
    library = _library(getattr(value, "__module__", None) or kind.__module__)
    if library is None:
        raise UnhashableError(f"{reduced} is known only by its name")
    return ["named", library, reduced]


def _is_ufunc_of_library(ufunc: np.ufunc) -> bool:
    homes = (sys.modules.get(name) for name in ("numpy", "scipy.special"))
    return any(getattr(home, ufunc.__name__, None) is ufunc for home in homes)


def _module(module: types.ModuleType) -> list[Any]:
    if (library := _library(module.__name__)) is not None:
        return ["module", module.__name__, library]
    return ["module", {k: x for k, x in sorted(vars(module).items()) if not k.startswith("__")}]


def _class(cls: type) -> list[Any]:
    if (library := _library(cls.__module__)) is not None:
        return ["class", cls.__module__, cls.__qualname__, library]
    fields = getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()
    own = {k: x for k, x in sorted(vars(cls).items()) if k not in _CLASS_NOTES and k not in fields}
    return ["class", cls.__bases__, own]


def _function(function: types.FunctionType) -> list[Any]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    state = [closure, function.__defaults__, function.__kwdefaults__, vars(function)]
    # Not __module__, which a decorator copies from the function that it wraps.
    home = function.__globals__.get("__name__", "")
    if (library := _library(home)) is not None:
        return ["function", home, function.__code__.co_qualname, library, state]
    used: dict[str, Any] = {}
    for instruction in _instructions(function.__code__):
        name = instruction.argval
        if instruction.opname == "IMPORT_NAME":
            used[f"import {name}"] = _imported(name)
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            used[name] = function.__globals__[name]
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in _DYNAMIC:
            raise UnhashableError(f"{function.__name__} calls {name}")
    return ["function", function.__code__, used, state]


def _imported(name: str) -> object:
    library = _library(name) if name else None
    if library is None:
        raise UnhashableError(f"{name or 'a module'} is imported inside a function")
    return library


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _code(code: types.CodeType) -> list[Any]:
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_varnames
    body = code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, code.co_flags
    return ["code", sys.version_info[:2], arguments, body]


def _library(module: str) -> tuple[str, object] | None:
    """Return the name and version of the installed package that a module is in, if it is in one."""
    top = module.partition(".")[0]
    loaded = sys.modules.get(top)
    if top == "serrate":
        return top, getattr(loaded, "__version__", None)
    if loaded is None:
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
    else:
        spec = getattr(loaded, "__spec__", None)
    if spec is None or top == "__main__":
        return None
    if spec.origin in ("built-in", "frozen"):
        return top, sys.version_info[:2]
    origin = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    return _installed(top, origin)


@functools.cache
def _installed(top: str, origin: str) -> tuple[str, object] | None:
    folders = origin.split(os.sep)
    for place in ("site-packages", "dist-packages"):
        if place in folders:
            root = os.sep.join(folders[: folders.index(place) + 1])
            return top, _version(top, root) or os.stat(origin).st_mtime_ns
    if origin.startswith(sysconfig.get_path("stdlib") + os.sep):
        return top, sys.version_info[:2]
    return None


def _version(top: str, root: str) -> str | None:
    """Return the name of a package's metadata folder, which has its version, without importing."""
    names = (name for name in os.listdir(root) if name.endswith(".dist-info"))
    return next((name for name in names if name.lower().startswith(f"{top.lower()}-")), None)
