"""Fixing what a function's names are bound to, so that it means later what it means now.

Python looks a name up when a function runs, and a lazy call runs long after it was written. Without
help, all three of these would multiply by 3:

    [sr.map_items(lambda v: v * k, x, dtype=float) for k in (1, 2, 3)]

So a lazy call holds a copy of the function, with a closure and globals of its own. The functions
that it names are copied likewise, also from a list or a dict of them, and so are NumPy arrays,
which are often refilled in a loop. All other objects are shared with the original, since they may
be large or impossible to copy: see `serrate.execution.user_code.shared`.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from serrate.execution.user_code.bytecode import DYNAMIC, global_names
from serrate.execution.user_code.origin import Origin, origin_of
from serrate.execution.user_code.shared import Setting, forget_settings, note_settings, objection_to

T = TypeVar("T")

_MODULE_NAMES = ("__name__", "__package__", "__builtins__", "__file__", "__path__")

_latest_copies: weakref.WeakValueDictionary[int, NDArray[Any]] = weakref.WeakValueDictionary()
"""The last copy of each array, by the array's id, so that many calls can share one large table."""

_first_kernels: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
"""The one copy of each Numba function, so that it is compiled once."""


def capture(function: Callable[..., Any], /, **keywords: Any) -> Callable[..., Any]:
    """Return a function, with some keyword arguments, as it is at this moment."""
    call = inspect.getattr_static(type(function), "__call__", None)
    if isinstance(call, types.FunctionType) and _is_users(call):
        function = types.MethodType(call, function)
    copier = _Copier()
    copied = copier.copy(functools.partial(function, **keywords))
    return _Captured(copied, note_settings(copier.shared, copier.codes))


def capture_value(value: T) -> T:
    """Return an argument of a lazy call as it is at this moment."""
    copied: T = _Copier().copy(value)
    return copied


@dataclass(eq=False)
class _Captured:
    function: Callable[..., Any]
    # Not a field, since a checkpoint hashes those.
    settings: InitVar[Sequence[Setting]] = ()

    def __post_init__(self, settings: Sequence[Setting]) -> None:
        self._settings = settings

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if objection := objection_to(self._settings):
            _refuse(objection)
        forget_settings()
        return self.function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # The error waits for the call, since dask would report one from here as its own.
        if objection := objection_to(self._settings):
            return _Captured, (functools.partial(_refuse, objection),)
        return _Captured, (_Packer().copy(self.function),)


def _refuse(objection: str, /, *args: Any, **kwargs: Any) -> None:
    raise ValueError(objection)


class _Copier:
    """Copies functions and arrays. Those that shared a variable still share its copy.

    Attributes:
        shared: The objects that were met, and not copied.
        codes: The code of the user's functions that were met.
    """

    def __init__(self) -> None:
        self.shared: list[Any] = []
        self.codes: list[types.CodeType] = []
        # Each original is kept beside its copy, so that no other object takes its id.
        self._copies: dict[int, tuple[Any, Any]] = {}

    def copy(self, value: Any) -> Any:
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._new(value)
        return self._copies[id(value)][1]

    def _new(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, np.ndarray):
            return self._array(value)
        if kind is types.FunctionType:
            return self._function(value)
        if kind is types.MethodType:
            self.shared.append(value.__self__)
            return types.MethodType(self.copy(value.__func__), value.__self__)
        if kind is functools.partial:
            keywords = {name: self.copy(x) for name, x in value.keywords.items()}
            return functools.partial(self.copy(value.func), *self.copy(value.args), **keywords)
        if kind is np.vectorize and (inner := self.copy(value.pyfunc)) is not value.pyfunc:
            options = value.otypes, None, value.excluded, value.cache, value.signature
            return np.vectorize(inner, *options)
        if kind.__module__.startswith("numba.") and kind.__name__ == "CPUDispatcher":
            return self._kernel(value)
        if kind is tuple:
            items = tuple(map(self.copy, value))
            return value if all(x is y for x, y in zip(items, value, strict=True)) else items
        members = value.values() if kind is dict else value if kind is list else ()
        if members and all(type(x) is types.FunctionType for x in members):
            return self._table(value)
        self.shared.append(value)
        return value

    def _table(self, table: Any) -> Any:
        """Copy a list or a dict of nothing but functions, whose bindings may change like any."""
        new = table.copy()
        self._copies[id(table)] = table, new  # For a function that names the table.
        for key in table if type(table) is dict else range(len(table)):
            new[key] = self.copy(table[key])
        return new

    def _array(self, array: NDArray[Any]) -> NDArray[Any]:
        if isinstance(array, np.memmap) and not array.flags.writeable:
            return array  # It may be larger than memory.
        if type(array) is not np.ndarray or array.dtype.hasobject:
            return array.copy(order="K")
        latest = _latest_copies.get(id(array))
        if latest is None or not _same_bits(latest, array):
            latest = _latest_copies[id(array)] = array.copy(order="K")
        return latest

    def _kernel(self, kernel: Any) -> Any:
        """Copy a Numba function. Numba fixes its bindings for good when it is first called."""
        if kernel in _first_kernels:
            return _first_kernels[kernel]
        if kernel.signatures or kernel.stats.cache_path or not _is_users(kernel.py_func):
            return kernel
        self._copies[id(kernel)] = kernel, kernel  # For a kernel that calls itself.
        jit = sys.modules["numba"].jit(locals=kernel.locals, **kernel.targetoptions)
        return _first_kernels.setdefault(kernel, jit(self.copy(kernel.py_func)))

    def _copies_globals_of(self, function: types.FunctionType) -> bool:
        # A library's globals are its own business, but its closures may hold a user's values.
        return _is_users(function)

    def _global(self, function: types.FunctionType, name: str) -> Any:
        return self.copy(function.__globals__[name])

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        if not _is_users(function) and _is_importable(function):
            return function
        original = scope = function.__globals__
        if copies_globals := self._copies_globals_of(function):
            blank = {name: original[name] for name in _MODULE_NAMES if name in original}
            scope = self._copies.setdefault(id(scope), (scope, blank))[1]
        cells = function.__closure__ or ()
        unfilled = [x for x in cells if id(x) not in self._copies]
        self._copies.update({id(x): (x, types.CellType()) for x in unfilled})
        closure = tuple(self._copies[id(x)][1] for x in cells)
        new = types.FunctionType(function.__code__, scope, function.__name__, None, closure)
        # Note the copy before filling it in, since a function may name itself.
        self._copies[id(function)] = function, new
        for cell in unfilled:
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                self._copies[id(cell)][1].cell_contents = self.copy(cell.cell_contents)
        if copies_globals:
            self.codes.append(function.__code__)
            names = global_names(function.__code__)
            scope.update({x: self._global(function, x) for x in names if x in original})
            if not DYNAMIC.isdisjoint(names):
                scope.update({k: x for k, x in original.items() if k not in scope})
        new.__defaults__ = self.copy(function.__defaults__)
        if function.__kwdefaults__:
            new.__kwdefaults__ = {k: self.copy(x) for k, x in function.__kwdefaults__.items()}
        new.__qualname__, new.__module__ = function.__qualname__, function.__module__
        vars(new).update(vars(function))
        return new


class _Packer(_Copier):
    """Prepares a captured function for pickling.

    A copy travels with the values of its globals, unlike the function of a module that the worker
    imports. A global that cannot travel, such as a lock, is taken from the worker's own module.
    """

    def _array(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def _kernel(self, kernel: Any) -> Any:
        return kernel

    def _copies_globals_of(self, function: types.FunctionType) -> bool:
        return True

    def _global(self, function: types.FunctionType, name: str) -> Any:
        module, value = function.__globals__.get("__name__", ""), super()._global(function, name)
        is_modules = module != "__main__" and getattr(sys.modules.get(module), name, None) is value
        return _ModuleGlobal(module, name) if is_modules and not _can_pickle(value) else value


@dataclass(frozen=True)
class _ModuleGlobal:
    module: str
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _look_up, (self.module, self.name)


def _look_up(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _can_pickle(value: object) -> bool:
    try:
        cloudpickle.dumps(value, buffer_callback=lambda _: None)
    except Exception:  # An object may refuse in any way it likes.
        return False
    return True


def _is_users(function: types.FunctionType) -> bool:
    # Not __module__, which a decorator copies from the function that it wraps.
    return origin_of(function.__globals__.get("__name__") or "") is Origin.USER


def _is_importable(function: types.FunctionType) -> bool:
    """Return whether a function is a fixture of a library, not one that was made by a call."""
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return getattr(found, "__func__", found) is function and (
        origin_of(function.__module__) is not Origin.USER
    )


def _same_bits(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return (first.dtype, first.shape) == (second.dtype, second.shape) and np.array_equal(
        first.ravel().view(np.uint8), second.ravel().view(np.uint8)
    )
