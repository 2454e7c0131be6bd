"""Putting adapters in the place of a library's functions, and taking them out again."""

from __future__ import annotations

import contextlib
import functools
import importlib.abc
import importlib.util
import operator
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from serrate.array.operands import HoldsLayout
from serrate.operations.conversion._fallback import mapped

Adapter = TypeVar("Adapter", bound=Callable[..., Any])
Change: TypeAlias = Callable[[ModuleType, contextlib.ExitStack], None]


class Target(NamedTuple):
    """A library's function or method, by name. Calling it with no Serrate array calls theirs."""

    module: str
    name: str

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return operator.attrgetter(self.name)(importlib.import_module(self.module))(*args, **kwargs)


class _Adapter(NamedTuple):
    function: Callable[..., Any]
    takes_every_call: bool


_adapters: defaultdict[str, dict[str, _Adapter]] = defaultdict(dict)
_changes: dict[str, Change] = {}


def adapts(module: str, *names: str, every_call: bool = False) -> Callable[[Adapter], Adapter]:
    """Register a function that takes a `Target`, and then the arguments of a call to it.

    With ``every_call`` it also gets calls that have no Serrate array, and takes the library's own
    function after the target.
    """

    def register(adapter: Adapter) -> Adapter:
        _adapters[module].update(dict.fromkeys(names, _Adapter(adapter, every_call)))
        return adapter

    return register


def changes(module: str) -> Callable[[Change], Change]:
    """Register a function that changes a module in another way, and says how to undo that."""

    def register(change: Change) -> Change:
        _changes[module] = change
        return change

    return register


def arrays_in(*values: Any) -> list[Any]:
    """Return the Serrate arrays among some values, or in plain containers among them."""
    found: list[Any] = []
    mapped(lambda value: isinstance(value, HoldsLayout) and found.append(value), values)  # type: ignore[func-returns-value]
    return found


class _Patches(importlib.abc.MetaPathFinder):
    """The replacements that are in place. As a finder, it also sees libraries being imported."""

    def __init__(self) -> None:
        self.lock, self.users = threading.RLock(), 0
        self._undo = contextlib.ExitStack()
        self._patched: set[str] = set()

    def apply(self) -> None:
        sys.meta_path.insert(0, self)
        self._undo.callback(sys.meta_path.remove, self)
        self._undo.callback(self._patched.clear)
        for name in {*_adapters, *_changes} & sys.modules.keys():
            self._patch(sys.modules[name])

    def undo(self) -> None:
        self._undo.close()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _adapters and name not in _changes:
            return None
        specs = (x.find_spec(name, path, target) for x in sys.meta_path if x is not self)
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _PatchingLoader(spec.loader, self._patch)
        return spec

    def _patch(self, module: ModuleType) -> None:
        with self.lock:
            if not self.users or module.__name__ in self._patched:
                return
            self._patched.add(module.__name__)
            if module.__name__ in _changes:
                _changes[module.__name__](module, self._undo)
            for name, adapter in _adapters[module.__name__].items():
                *owners, last = name.split(".")
                # Another version of the library may lack it.
                with contextlib.suppress(AttributeError):
                    owner = functools.reduce(getattr, owners, module)
                    self._replace(owner, last, Target(module.__name__, name), adapter)

    def _replace(self, owner: Any, name: str, target: Target, adapter: _Adapter) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def either(*args: Any, **kwargs: Any) -> Any:
            if adapter.takes_every_call:
                return adapter.function(target, original, *args, **kwargs)
            if arrays_in(args, kwargs):
                return adapter.function(target, *args, **kwargs)
            return original(*args, **kwargs)

        if name in vars(owner):
            self._undo.callback(setattr, owner, name, vars(owner)[name])
        else:
            self._undo.callback(delattr, owner, name)
        setattr(owner, name, either)


class _PatchingLoader(importlib.abc.Loader):
    """Loads a module as its own loader does, and then patches it."""

    def __init__(self, loader: importlib.abc.Loader, patch: Callable[[ModuleType], None]) -> None:
        self._loader, self._patch = loader, patch

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._patch(module)


_patches = _Patches()


@contextlib.contextmanager
def adapted_libraries() -> Iterator[None]:
    """Within this block, the libraries take Serrate's arrays. Threads may be in it together."""
    with _patches.lock:
        _patches.users += 1
        if _patches.users == 1:
            _patches.apply()
    try:
        yield
    finally:
        with _patches.lock:
            _patches.users -= 1
            if not _patches.users:
                _patches.undo()
