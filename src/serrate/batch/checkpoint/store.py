"""A folder of finished partitions. docs/batch.md specifies the format."""

from __future__ import annotations

import hashlib
import io
import json
import os
import posixpath
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from serrate.execution.worker.partial import Partial
from serrate.io.files import storage
from serrate.io.files.paths import PathLike
from serrate.ir.functions import INDEX

FORMAT_VERSION = 1
_MAGIC = b"serrate-checkpoint %d" % FORMAT_VERSION


@dataclass(frozen=True)
class Checkpoint:
    """The entries in a folder, by key. Each ``run`` that uses the folder has a token."""

    system: AbstractFileSystem
    path: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    @classmethod
    def at(cls, url: PathLike, storage_options: Mapping[str, Any] | None = None) -> Checkpoint:
        """Return the checkpoint at a path or URL, having made sure that it can be written."""
        if not isinstance(url, str | os.PathLike) or not os.fspath(url):
            raise TypeError(f"checkpoint cannot be {url!r}\nGive the path or URL of a folder.")
        checkpoint = cls(*storage.locate(os.fspath(url), storage_options))
        probe = posixpath.join(checkpoint.path, f".{uuid.uuid4().hex}.tmp")
        try:
            checkpoint.system.makedirs(checkpoint.path, exist_ok=True)
            storage.put(checkpoint.system, io.BytesIO(), probe)
            checkpoint.system.rm_file(probe)
        except (OSError, NotImplementedError) as error:
            name = storage.name_of(checkpoint.system, checkpoint.path)
            raise OSError(
                f"cannot keep a checkpoint in {name}: {error}\n"
                "Give a folder that the client and every worker can write to."
            ) from error
        return checkpoint

    def _path_of(self, key: str) -> str:
        return posixpath.join(self.path, f"v{FORMAT_VERSION}", key[:2], f"{key}.partial")

    def load(self, key: str) -> Partial | None:
        """Return an entry, or None if it is absent, out of reach or damaged."""
        try:
            return decode(self.system.cat_file(self._path_of(key), start=None, end=None), key)
        except Exception:  # Each file system has errors of its own, and the remedy is the same.
            return None

    def save(self, key: str, partial: Partial) -> None:
        """Put an entry in place, whole or not at all."""
        path = self._path_of(key)
        self.system.makedirs(posixpath.dirname(path), exist_ok=True)
        storage.put(self.system, io.BytesIO(encode(partial, key)), path)


def encode(partial: Partial, key: str) -> bytes:
    """Return the bytes of an entry for one partition."""
    buffers: list[bytes] = []

    def stored(buffer: NDArray[Any]) -> list[Any]:
        dtype = buffer.dtype.newbyteorder("<")
        buffers.append(buffer.astype(dtype, copy=False).tobytes())
        return [dtype.str, len(buffer)]

    header = {
        "key": key,
        "sums": [stored(buffer) for buffer in partial.sums],
        "folds": [[stored(buffer) for buffer in fold] for (fold,) in partial.folds],
        "counts": partial.counts[0].tolist(),
    }
    body = b"".join([json.dumps(header).encode(), b"\n", *buffers])
    return b"\n".join([_MAGIC, hashlib.sha256(body).hexdigest().encode(), body])


def decode(data: bytes, key: str) -> Partial:
    """Undo `encode`. Raises a ValueError for bytes that are not the whole entry for a key."""
    magic, checksum, body = data.split(b"\n", 2)
    if magic != _MAGIC or checksum != hashlib.sha256(body).hexdigest().encode():
        raise ValueError("the entry is torn, or of another version")
    position = body.index(b"\n") + 1
    header = json.loads(body[:position])
    if header["key"] != key:
        raise ValueError("the entry has another key")

    def restored(dtype: str, length: int) -> NDArray[Any]:
        nonlocal position
        buffer = np.frombuffer(body, dtype, length, position)
        position += buffer.nbytes
        return buffer.astype(buffer.dtype.newbyteorder("="))

    sums = [restored(*buffer) for buffer in header["sums"]]
    folds = [[[restored(*buffer) for buffer in fold]] for fold in header["folds"]]
    return Partial(sums, folds, np.array([header["counts"]], INDEX), [])
