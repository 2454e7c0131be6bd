"""Seeing what users' functions read while they run.

Two of Python's hooks are used, and only in the thread that is inside a user's function:

- An audit hook reports the files that Python itself opens, and the folders that it lists.
- A trace function sees each call of a Python function. That shows lookups in ``os.environ``, which
  libraries run, and the paths that are handed to a library that opens them in compiled code.

A function may load a file for its first partition and keep it for the rest. So all that is read in
a process during a run counts for every partition that the process finishes afterwards.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from serrate.batch.checkpoint.dependencies import (
    Dependency,
    Kind,
    UntrackedError,
    as_name,
    has_extension,
    is_url,
    names_in_file,
)
from serrate.execution.user_code.origin import Origin, origin_of, origin_of_file, package_of

_VARIABLE = type(os.environ).__getitem__.__code__
_ALL_VARIABLES = type(os.environ).__iter__.__code__
_FILE_QUESTIONS: dict[str, Kind] = {
    **dict.fromkeys(["exists", "isfile", "isdir", "is_file", "is_dir"], "exists"),
    **dict.fromkeys(["getsize", "getmtime"], "file"),
}
_READ_EVENTS: dict[str, Kind] = {
    **dict.fromkeys(["open", "sqlite3.connect", "ctypes.dlopen"], "file"),
    **dict.fromkeys(["os.listdir", "os.scandir"], "listing"),
}
_UNSEEN_EVENTS = {
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.posix_spawn"], "runs another program"),
    **dict.fromkeys(["socket.connect", "http.client.send"], "uses the network"),
}
_LOADERS = {"CDLL.__init__": "name", "FFI.dlopen": "name", "load_library": "libname"}
"""How ctypes, cffi and NumPy load a shared library, and the argument that names it."""
_HANDING_OVER = frozenset({"start", "submit", "map", "imap", "starmap", "apply", "apply_async"})
_MOST_INSPECTIONS = 64
"""How many calls of one function have their variables searched. It may be called for each item."""
_MOST_ITEMS = 256
_DO_IT_BEFORE = "Do that before the run, and let the function hold the result."
_INSTALL_IT = (
    "Call it through an installed package, and give it the paths of any files that it reads."
)


class _Thread(threading.local):
    call: _Call | None = None


_thread = _Thread()


class Watcher:
    """What users' functions have read in one process, during one run. Calling it watches a call.

    Attributes:
        read: The dependencies that were seen.
        opened: Those of them that Python itself opened for reading.
        written: The absolute paths of the files that were opened for writing.
        untracked: Why there is no telling what else was read, if there is not.
    """

    def __init__(self, ignored: str) -> None:
        self.ignored = ignored
        self.read: set[Dependency] = set()
        self.opened: set[Dependency] = set()
        self.written: set[str] = set()
        self.untracked: str | None = None
        self._states: dict[Dependency, object] = {}
        _add_audit_hook()

    def state(self, dependency: Dependency) -> object:
        """Return a dependency's state when this run first met it, which is before it was read."""
        if dependency not in self._states:
            self._states.setdefault(dependency, dependency.state(self.ignored))
        return self._states[dependency]

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        outer, tracer = _thread.call, sys.gettrace()
        _thread.call = call = _Call(self)
        sys.settrace(call)
        try:
            yield
        finally:
            was_replaced = sys.gettrace() is not call
            sys.settrace(tracer)
            _thread.call = outer
            if was_replaced:
                call.give_up("starts a debugger or a tracer")


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Within this block, stop watching, for work of Serrate's own that a user's function causes."""
    call, _thread.call = _thread.call, None
    if call is not None:
        sys.settrace(None)
    try:
        yield
    finally:
        _thread.call = call
        if call is not None:
            sys.settrace(call)


class _Call:
    """The trace function for one call of a user's function."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._is_paused = False
        self._inspections: Counter[CodeType] = Counter()
        self._scanning_environment: set[CodeType] = set()
        self._names: set[tuple[str, bool]] = set()

    def __call__(self, frame: FrameType, event: str, argument: object) -> Any:
        package, origin = _home(frame.f_globals.get("__name__"))
        code = frame.f_code
        if origin is Origin.USER and code.co_name == "<module>":
            self._note("file", code.co_filename)
        if self._is_paused:
            return None
        if origin is Origin.USER:
            self._inspections[code] += 1
            if self._inspections[code] > _MOST_INSPECTIONS:
                return None
            frame.f_trace_lines = False
            return self._at_return
        if code.co_qualname in _LOADERS and _loads_for_the_user(frame):
            self.give_up("loads a shared library", _INSTALL_IT)
        if origin is Origin.LIBRARY:
            caller = frame.f_back and _home(frame.f_back.f_globals.get("__name__"))[0]
            if caller != package:
                self._watcher.read.add(Dependency("package", package))
                self._note_paths(frame.f_locals.values(), with_folders=True)
        elif package in ("importlib", "_frozen_importlib") and code.co_name == "_find_and_load":
            # An import looks at many files and variables, which have no bearing on the results.
            self._is_paused, frame.f_trace_lines = True, False
            return self._after_import
        else:
            self._in_python(frame, package)
        return None

    def _at_return(self, frame: FrameType, event: str, argument: object) -> Any:
        # A path that went straight to compiled code is still in the variable that held it.
        if event == "return":
            self._note_paths([*frame.f_locals.values(), argument], with_folders=False)
        return self._at_return

    def _after_import(self, frame: FrameType, event: str, argument: object) -> Any:
        self._is_paused = event != "return"
        return self._after_import

    def _in_python(self, frame: FrameType, package: str) -> None:
        """Look at a call into the standard library."""
        code = frame.f_code
        if code is _VARIABLE or code is _ALL_VARIABLES:
            caller, origin = _caller(frame)
            if code is _ALL_VARIABLES and origin is not Origin.USER:
                # A library that searches the environment uses little of it, and much of the rest
                # differs from one batch job to the next.
                self._scanning_environment.add(caller)
            elif code is _ALL_VARIABLES:
                self._note("variable", "")
            elif caller not in self._scanning_environment:
                self._note("variable", as_name(frame.f_locals[code.co_varnames[1]]))
        elif package in ("genericpath", "pathlib") and code.co_name in _FILE_QUESTIONS:
            self._note(_FILE_QUESTIONS[code.co_name], as_name(frame.f_locals[code.co_varnames[0]]))
        elif (
            package in ("threading", "concurrent", "multiprocessing")
            and code.co_name in _HANDING_OVER
            and _caller(frame)[1] is Origin.USER
        ):
            self.give_up("hands work to another thread or process")

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Look at one of Python's audit events."""
        if self._is_paused:
            return
        if event in _UNSEEN_EVENTS:
            self.give_up(_UNSEEN_EVENTS[event])
            return
        name = "." if arguments[0] is None and event.startswith("os.") else as_name(arguments[0])
        if name is not None and event == "open":
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._watcher.written.add(os.path.abspath(name))
            if arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) or _is_quoting_source():
                return
            if (dependency := Dependency("file", name)) not in self._watcher.opened:
                self._note_paths_in(name)
            self._watcher.opened.add(dependency)
        if name is not None and event == "sqlite3.connect":
            name = unquote(urlsplit(name).path) if name.startswith("file:") else name
            # The latest changes may still be in the write-ahead log.
            self._note("log", f"{name}-wal")
        self._note(_READ_EVENTS[event], name)

    def give_up(self, what: str, remedy: str = _DO_IT_BEFORE) -> None:
        """Note that the function does something whose inputs cannot be seen."""
        self._watcher.untracked = (
            f"a function {what}, so there is no telling what it reads\n{remedy}"
        )

    def _note_paths(self, values: Iterable[Any], with_folders: bool) -> None:
        for value in list(values):
            items = value.values() if type(value) is dict else value
            is_few = type(value) in (dict, list, tuple) and len(value) <= _MOST_ITEMS
            for item in list(items) if is_few else (value,):
                if (name := as_name(item)) and (name, with_folders) not in self._names:
                    self._names.add((name, with_folders))
                    self._note_path(name, with_folders)

    def _note_paths_in(self, file: str) -> None:
        """Note what a file of settings or SQL names, which may go straight to compiled code."""
        with self._paused():
            names = names_in_file(file) if _is_data(file) else set()
        for name in names:
            self._note_path(name, with_folders=False)

    def _note_path(self, name: str, with_folders: bool) -> None:
        path = os.path.expanduser(name.removeprefix("file://"))
        if is_url(path):
            if with_folders:
                self._note("url", path)
        elif "*" in path and (has_extension(path) or os.sep in path):
            self._note("tree", os.path.dirname(path.partition("*")[0]) or ".")
        elif os.path.isfile(path):
            self._note("file", None if path.endswith(".py") else path)
        elif with_folders and path.strip("./") and os.path.isdir(path):
            self._note("tree", path)

    def _note(self, kind: Kind, name: str | None) -> None:
        if name is None or (dependency := Dependency(kind, name)) in self._watcher.read:
            return
        if kind not in ("variable", "url") and not _is_data(name):
            return
        try:
            with self._paused():
                self._watcher.state(dependency)
            self._watcher.read.add(dependency)
        except (UntrackedError, OSError) as error:  # It must not surface in the user's code.
            self._watcher.untracked = str(error)

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        """Within this block, what is read is the watcher's own doing, and does not count."""
        was_paused, self._is_paused = self._is_paused, True
        try:
            yield
        finally:
            self._is_paused = was_paused


@functools.cache
def _add_audit_hook() -> None:
    """An audit hook cannot be removed, so there is one for the process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if (event in _READ_EVENTS or event in _UNSEEN_EVENTS) and _thread.call is not None:
            _thread.call.audit(event, arguments)

    sys.addaudithook(hook)


@functools.cache
def _home(module: str | None) -> tuple[str, Origin]:
    # A module that is running but is not among the imported ones was made by `exec`.
    name = module or ""
    return package_of(name), origin_of(name) if package_of(name) in sys.modules else Origin.USER


def _caller(frame: FrameType) -> tuple[CodeType, Origin]:
    """Return the nearest code on the stack that is not Python's own, and whose it is."""
    while (origin := _home(frame.f_globals.get("__name__"))[1]) is Origin.PYTHON and frame.f_back:
        frame = frame.f_back
    return frame.f_code, origin


def _loads_for_the_user(frame: FrameType) -> bool:
    """Return whether a call of a loader is the user's, and for more than the running program."""
    name = frame.f_locals.get(_LOADERS[frame.f_code.co_qualname])
    return name is not None and _caller(frame.f_back or frame)[1] is Origin.USER


def _is_quoting_source() -> bool:
    """Return whether a file is being opened only to show a line of it, as a warning does."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__") != "linecache":
        frame = frame.f_back
    return frame is not None


def _is_data(path: str) -> bool:
    """Return whether a file is neither the system's, nor part of a package, which counts whole."""
    path = os.path.abspath(path)
    if path.startswith(("/proc/", "/sys/", "/dev/")) and not path.startswith("/dev/shm/"):
        return False
    return "__pycache__" not in path and origin_of_file(path) is Origin.USER
