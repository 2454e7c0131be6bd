"""Digests of values, functions and stages that are the same in every process.

Source lines and file names play no part. Installed libraries are known by name, and all other code
by what it does: its instructions, and every value that it can reach by name. What those names and
values stand for on a worker's disk is for the worker to find, so they are noted in a `Reach`.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import hashlib
import os
import pathlib
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from serrate.array.behaviors import behavior_classes
from serrate.batch.checkpoint.dependencies import as_name, names_within
from serrate.batch.checkpoint.reach import Reach, import_name
from serrate.execution.plan.plan import Stage
from serrate.execution.user_code.bytecode import (
    DYNAMIC,
    attribute_names,
    global_names,
    imported_names,
)
from serrate.execution.user_code.origin import Origin, is_library_ufunc, origin_of, package_of
from serrate.ir.digest import digest_of
from serrate.ir.opaque import Opaque

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, types.EllipsisType)
_CACHE = type(functools.cache(len))
_CLASS_NOTES = frozenset(
    {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__"}
    | {"_abc_impl", "__annotations__", "__dataclass_fields__", "__dataclass_params__"}
    | {"__annotate_func__", "__annotations_cache__", "__orig_bases__"}
)
_MODULE_NOTES = frozenset(
    {"__name__", "__doc__", "__package__", "__loader__", "__spec__", "__file__", "__cached__"}
    | {"__path__", "__builtins__", "__annotations__", "__warningregistry__", "__version__"}
    | {"__annotate__", "__conditional_annotations__"}
)


class UnhashableError(Exception):
    """Something could change without its digest changing."""


class _Library(NamedTuple):
    package: str
    origin: Origin


def digest(value: object, reach: Reach | None = None) -> bytes:
    """Return a digest that changes whenever a value does, and add what it holds to ``reach``."""
    try:
        hasher = _Hasher(reach or Reach())
        result = hasher.digest(value)
        if reach is None:
            return result
        # Code reaches a behaviour through a record's name, and one behaviour may name another.
        seen: set[str] = set()
        while names := hasher.texts - seen:
            seen |= names
            if behaviors := _behaviors_of(names):
                result = hasher.digest([result, behaviors])
        for each in reach.named:
            if (name := import_name(each)) and name not in reach.imported:
                reach.imported[name] = digest(each)
        return result
    except UnhashableError:
        raise
    except Exception as error:  # An object may refuse to be taken apart in any way it likes.
        raise UnhashableError(f"{type(error).__name__}: {error}") from error


def stage_digest(stage: Stage) -> tuple[bytes, Reach]:
    """Return a digest of what a stage computes from its inputs, and its functions' reach."""
    reach = Reach()

    @functools.cache
    def by_content(opaque: Opaque) -> object:
        reach.has_functions |= opaque.is_users
        try:
            own = digest(opaque.function, reach if opaque.is_users else None)
            return opaque.extent, opaque.dtypes, own
        except UnhashableError as error:
            raise UnhashableError(f"{opaque.name} cannot be hashed ({error})") from error

    folds = [
        (fold.positions, fold.combine and digest_of(fold.combine.outputs, None, by_content))
        for fold in stage.folds
    ]
    folds += [(fold.positions, repr(by_content(fold.drain))) for fold in stage.folds if fold.drain]
    counts = [*stage.counts.values()], [*stage.carries.items()]
    return digest_of(stage.program.outputs, (folds, counts), by_content).encode(), reach


class _Hasher:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self.texts: set[str] = set()
        self._docstrings: set[int] = set()
        self._open: dict[int, int] = {}
        # Each value is kept beside its digest, so that no other takes its id.
        self._done: dict[int, tuple[object, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            if type(value) is str:
                self.texts.add(value)
            is_bytes = isinstance(value, bytes)
            return hashlib.sha256(
                b"b" + value if is_bytes else b"r" + ascii(value).encode()
            ).digest()
        if id(value) in self._done:
            return self._done[id(value)][1]
        if id(value) in self._open:
            return self.digest(f"cycle {len(self._open) - self._open[id(value)]}")
        self._open[id(value)] = len(self._open)
        self._note(value)
        parts = [self.digest(part) for part in self._parts(value)]
        del self._open[id(value)]
        result = hashlib.sha256(b"c" + b"".join(parts)).digest()
        self._done[id(value)] = value, result
        return result

    def _note(self, value: Any) -> None:
        """Add to the reach. Plain strings are found through the containers that hold them."""
        kind, held = type(value), [value]
        if kind in (list, tuple, set, frozenset):
            held = list(value)
        elif kind in (dict, types.MappingProxyType):
            # Most keys are names of attributes, which may happen to be those of folders too.
            keys = [k for k in value if not (isinstance(k, str) and k.isidentifier())]
            held = [*value.values(), *keys, *(k for k in value if type(k) is str and k.isupper())]
        elif kind is types.FunctionType:
            self._docstrings.add(id(value.__doc__))
        elif isinstance(value, enum.Enum):
            held = [value.value]
        elif kind is np.ndarray and value.dtype.kind == "U":
            held = value.ravel().tolist()
        elif kind is _Library and value.origin is Origin.LIBRARY:
            self._reach.packages.add(value.package)
        elif isinstance(value, type | types.ModuleType):
            self._reach.named.add(value)
        elif kind is _CACHE and origin_of(getattr(value, "__module__", None) or "") is Origin.USER:
            self._reach.caches.add(value)
        for each in held:
            if name := as_name(each):
                self._reach.strings.add(name)
            if isinstance(each, str | bytes) and id(each) not in self._docstrings:
                self._reach.strings.update(filter(None, map(as_name, names_within(each))))

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is _Library:
            return ["library", value.package, sys.version_info[0], sys.version_info[1]]
        if value is os.environ:
            return ["environ"]  # Only the variables that are read count.
        if isinstance(value, pathlib.PurePath):
            return [kind, str(value)]
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind in (dict, types.MappingProxyType):
            return ["dict", *value.keys(), *value.values()]
        if kind in (set, frozenset):
            # Hash each item separately, since a set's order differs from process to process.
            return ["set", *sorted(_Hasher(self._reach).digest(item) for item in value)]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", repr(value.dtype), value.shape, value.tobytes()]
        if isinstance(value, enum.Enum):
            return ["enum", kind.__qualname__, value.name, value.value, _enum_methods(kind)]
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
        return [kind, value.fget, value.fset, value.fdel]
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
        if "(vectorized)" in value.__name__ or not is_library_ufunc(value):
            raise UnhashableError(f"the code of the ufunc {value.__name__} is not known")
        return ["ufunc", value.__name__, _library(home)]
    reduced = value.__reduce_ex__(4)
    if not isinstance(reduced, str):
        return ["object", [list(x) if isinstance(x, Iterator) else x for x in reduced]]
    if hasattr(value, "__wrapped__"):
        return [kind, value.__wrapped__]
    library = _library(getattr(value, "__module__", None) or kind.__module__)
    if library is None:
        raise UnhashableError(f"{reduced} is known only by its name")
    return ["named", library, reduced]


def _module(module: types.ModuleType) -> list[Any]:
    if (library := _library(module.__name__)) is not None:
        return ["module", module.__name__, library]
    return ["module", {k: x for k, x in sorted(vars(module).items()) if k not in _MODULE_NOTES}]


def _enum_methods(cls: type) -> list[Any]:
    kinds = (types.FunctionType, property, classmethod, staticmethod)
    own = [vars(base) for base in cls.__mro__ if origin_of(base.__module__) is Origin.USER]
    return [(name, x) for each in own for name, x in each.items() if isinstance(x, kinds)]


def _behaviors_of(names: set[str]) -> list[Any]:
    """Return the user's own behaviours, in Serrate and in Awkward, for records with some names."""
    found: list[tuple[Any, Any]] = [(x, cls) for x in sorted(names) for cls in behavior_classes(x)]
    for key, behavior in list(getattr(sys.modules.get("awkward"), "behavior", {}).items()):
        if not names.isdisjoint(set(key if isinstance(key, tuple) else [key]) - {"*", "."}):
            found.append((repr(key), behavior))
    return [x for x in found if _library(getattr(x[1], "__module__", None) or "") is None]


def _class(cls: type) -> list[Any]:
    if (library := _library(cls.__module__)) is not None:
        return ["class", cls.__module__, cls.__qualname__, library]
    fields = getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()
    own = {k: x for k, x in sorted(vars(cls).items()) if k not in _CLASS_NOTES and k not in fields}
    return ["class", cls.__bases__, own]


def _function(function: types.FunctionType) -> list[Any]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    state = [closure, function.__defaults__, function.__kwdefaults__, vars(function)]
    code, scope = function.__code__, function.__globals__
    # Not __module__, which a decorator copies from the function that it wraps.
    home = scope.get("__name__", "")
    if (library := _library(home)) is not None:
        # The line tells apart lambdas, which all have one name.
        return ["function", home, code.co_qualname, code.co_firstlineno, library, state]
    names = global_names(code)
    if hidden := DYNAMIC.intersection(names).difference(scope):
        raise UnhashableError(f"{function.__name__} calls {min(hidden)}")
    used = {name: scope[name] for name in names if name in scope}
    settings = _settings([*used.values(), *closure], attribute_names(code))
    return ["function", code, used, [*map(_imported, imported_names(code))], state, settings]


def _settings(values: list[Any], names: tuple[str, ...]) -> list[Any]:
    """Return the plain attributes of modules that a script may have set, such as ``sys.argv``."""
    modules = [vars(x) for x in values if isinstance(x, types.ModuleType)]
    found = [(name, module[name]) for module in modules for name in names if name in module]
    return [
        (name, x)
        for name, x in found
        if all(type(item) in _PLAIN for item in (x if type(x) in (list, tuple) else [x]))
    ]


def _imported(name: str) -> _Library:
    library = _library(name) if name else None
    if library is None:
        raise UnhashableError(f"{name or 'a module'} is imported inside a function")
    return library


def _code(code: types.CodeType) -> list[Any]:
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_varnames
    body = code.co_code, code.co_names, code.co_exceptiontable, code.co_flags
    return ["code", ascii((sys.version_info[:2], arguments, body)), code.co_consts]


def _library(module: str) -> _Library | None:
    """Return the installed package that a module is in, if it is in one."""
    origin = origin_of(module)
    return None if origin is Origin.USER else _Library(package_of(module), origin)
