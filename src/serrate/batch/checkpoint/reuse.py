"""Saving and finding a partition's result, together with what its functions depended on.

A partition's *key* covers what is known beforehand: the program, its parameters and the input file.
What a user's function reads is known only once it has run. So two entries are saved:

    under the key                                     the names of the dependencies
    under the key and the state of each dependency    the result

A rerun reads the names, looks at those things as they are now, and so finds a result only if none
has changed. The states themselves, which may be secrets from the environment, are never stored.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from serrate.batch.checkpoint.dependencies import Dependency, UntrackedError
from serrate.batch.checkpoint.hashing import UnhashableError, digest
from serrate.batch.checkpoint.named import named_by
from serrate.batch.checkpoint.reach import Reach, imported
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.checkpoint.watcher import Watcher
from serrate.execution.user_code.origin import STARTED_NS
from serrate.execution.worker.partial import Partial
from serrate.ir.functions import INDEX
from serrate.ir.opaque import WATCHER

_lock = threading.RLock()

_last_read: dict[bytes, dict[Dependency, object]] = {}
"""For each stage that this process has run, its dependencies as they were when last read.

A worker outlives a run, and so may a table that a module of the user's has loaded. The next run
then reads nothing, but its results still depend on the file as it was.
"""


@dataclass
class _Run:
    """What one process knows of one run."""

    watcher: Watcher
    named: dict[bytes, dict[Dependency, object] | str] = field(default_factory=dict)
    emptied: set[object] = field(default_factory=set)


@functools.lru_cache(maxsize=16)
def _run(token: str, folder: str) -> _Run:
    return _Run(Watcher(os.path.realpath(folder)))


def _require_current_code(reach: Reach) -> None:
    """Refuse to save, under the client's code, what a worker's older copy of it computes."""
    for name, expected in () if reach.named else reach.imported.items():
        file = getattr(sys.modules.get(name[0]), "__file__", None)
        # A copy may also differ by what it has cached, so only a changed file casts doubt on it.
        if file is None or os.stat(file).st_ctime_ns < STARTED_NS:
            continue
        with contextlib.suppress(UnhashableError):
            if digest(imported(name)) == expected:
                continue
        raise UntrackedError(
            f"{file} has changed since a worker started, and its code there is not the client's\n"
            "Restart the workers, as with client.restart()."
        )


class StageEntries:
    """One stage's entries in a checkpoint, as a worker uses them."""

    def __init__(self, checkpoint: Checkpoint, stage: bytes, reach: Reach) -> None:
        self._checkpoint, self._stage, self._reach = checkpoint, stage, reach
        with _lock:
            self._run = run = _run(checkpoint.run, checkpoint.path)
            self._watcher = run.watcher
            if stage not in run.named:
                run.named[stage] = self._look_beforehand()
                # What a cache holds was read where nobody was watching, and may be out of date.
                for cache in reach.caches - run.emptied:
                    cache.cache_clear()
                run.emptied |= reach.caches

    def _look_beforehand(self) -> dict[Dependency, object] | str:
        """Return the state of all that the stage's functions name, or why there is no telling."""
        packages = [Dependency("package", x) for x in sorted({"serrate", *self._reach.packages})]
        try:
            _require_current_code(self._reach)
            named = named_by(self._reach.strings, self._reach.packages, self._watcher.ignored)
            return self._states([*packages, *named])
        except (UntrackedError, OSError) as error:
            return str(error)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Within this block, note what users' functions read."""
        token = WATCHER.set(self._watcher)
        try:
            yield
        finally:
            WATCHER.reset(token)
            if self._reach.has_functions:
                # Even a call that failed, or is not saved, may have filled a cache.
                read = self._states(x for x in self._watcher.read.copy() if x.kind != "package")
                with _lock:
                    _last_read.setdefault(self._stage, {}).update(read)

    def load(self, key: str) -> Partial | None:
        """Return a partition's result, if one was saved and all that it depended on is the same."""
        names: dict[str, list[list[str]]] = {"read": [], "written": []}
        try:
            if self._reach.has_functions:
                if (entry := self._checkpoint.load(key)) is None:
                    return None
                names = json.loads(entry.sums[0].tobytes())
            read = self._states(Dependency._make(x) for x in names["read"])
            written = [Dependency._make(x) for x in names["written"]]
            return self._checkpoint.load(self._full_key(key, read, written))
        except (UntrackedError, OSError):
            return None

    def untracked(self) -> str | None:
        """Return why results cannot be saved, if there is no telling what they depend on."""
        named = self._run.named[self._stage]
        if isinstance(named, str):
            return named
        return self._watcher.untracked if self._reach.has_functions else None

    def save(self, key: str, partial: Partial) -> None:
        """Save a result that was computed while `watching`."""
        if not self._reach.has_functions:
            self._checkpoint.save(self._full_key(key, {}, []), partial)
            return
        outputs = self._watcher.written.copy()
        with _lock:
            read = self._states(self._watcher.read.copy()) | _last_read[self._stage]

        def is_output(each: Dependency) -> bool:
            return each.kind in ("file", "exists") and os.path.abspath(each.name) in outputs

        # A log or a temporary file is no input, though its name is among the function's strings.
        read = {
            each: state
            for each, state in read.items()
            if not is_output(each) or (each in self._watcher.opened and os.path.exists(each.name))
        }
        written = sorted(Dependency("file", path) for path in outputs if os.path.exists(path))
        self._checkpoint.save(self._full_key(key, read, written), partial)
        names = np.frombuffer(json.dumps({"read": [*read], "written": written}).encode(), np.uint8)
        self._checkpoint.save(key, Partial([names], [], np.zeros((1, 0), INDEX)))

    def _states(self, dependencies: Iterable[Dependency]) -> dict[Dependency, object]:
        return {each: self._watcher.state(each) for each in dependencies}

    def _full_key(
        self, key: str, read: Mapping[Dependency, object], written: Iterable[Dependency]
    ) -> str:
        named = self._run.named[self._stage]
        if isinstance(named, str):
            raise UntrackedError(named)
        outputs = {each.name for each in written}
        inputs = [
            (each, state)
            for each, state in named.items()
            if not (outputs and each.kind == "file" and os.path.abspath(each.name) in outputs)
        ]
        return hashlib.sha256(ascii((key, inputs, [*read.items()])).encode()).hexdigest()
