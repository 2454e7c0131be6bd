"""Finding the file system for a path, and the few things that Serrate asks of any.

fsspec's file systems differ in small ways, XRootD's most of all. It lists bare names, reports a
missing file as a plain `OSError`, answers from stale listings, and writes only through ``open``.
"""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from typing import IO, Any

from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem
from fsspec.core import split_protocol, url_to_fs
from fsspec.implementations.local import LocalFileSystem, make_path_posix
from fsspec.implementations.tar import TarFileSystem

from serrate.io.errors import is_missing
from serrate.io.files.with_parameters import WithParameters

WEB = ("http://", "https://")
STALL_SECONDS = 50
"""How long a server may be silent, over all the attempts that its library makes."""

_PARAMETERS = re.compile(r"\?(?=[\w.]+=)")
_S3_ATTEMPTS = 5
_tar_lock = threading.Lock()


def locate(url: str, options: Mapping[str, Any] | None) -> tuple[AbstractFileSystem, str]:
    """Return the file system of a path or URL, and the path within it."""
    if "://" not in url and not url.startswith(("file:", "local:")):
        # Not through fsspec, to which `::` in a folder's name would mean a chain of file systems.
        return LocalFileSystem(), make_path_posix(url).rstrip("/") or "/"
    address, *query = [url] if url.startswith(WEB) or "::" in url else _PARAMETERS.split(url, 1)
    system, path = url_to_fs(address, **_with_defaults(split_protocol(address)[0], options or {}))
    return (WithParameters(system, *query) if query else system), path


def _with_defaults(protocol: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a user's options, with limits on waiting and on stale listings if they set none."""
    if protocol in ("http", "https"):
        import aiohttp

        # A file's size is asked for in two ways. A slow transfer may take as long as it needs.
        limit = aiohttp.ClientTimeout(sock_connect=STALL_SECONDS / 2, sock_read=STALL_SECONDS / 2)
        return {**options, "client_kwargs": {"timeout": limit, **options.get("client_kwargs", {})}}
    if protocol in ("s3", "s3a"):
        each = STALL_SECONDS / _S3_ATTEMPTS
        # s3fs tries again by itself, so botocore need not.
        limits = {"connect_timeout": each, "read_timeout": each, "retries": {"max_attempts": 0}}
        return {**options, "config_kwargs": {**limits, **options.get("config_kwargs", {})}}
    own = {"timeout": STALL_SECONDS, "use_listings_cache": False} if protocol == "root" else {}
    return {**own, **options}


def is_local(system: AbstractFileSystem) -> bool:
    """Return whether a file system is this machine's."""
    return isinstance(system, LocalFileSystem)


def is_concurrent(system: AbstractFileSystem) -> bool:
    """Return whether a file system is made for several requests at once. FTP's, for one, is not."""
    inner = system.inner if isinstance(system, WithParameters) else system
    return isinstance(inner, AsyncFileSystem)


def turn_at(system: AbstractFileSystem) -> contextlib.AbstractContextManager[Any]:
    """Return what a thread must hold to read. All the files of a tar archive share one position."""
    return _tar_lock if isinstance(system, TarFileSystem) else contextlib.nullcontext()


def url_of(system: AbstractFileSystem, path: str) -> str:
    """Return a path in the form that a reader takes, with any token that it needs."""
    name = name_of(system, path)
    return system.with_query(name) if isinstance(system, WithParameters) else name


def name_of(system: AbstractFileSystem, path: str) -> str:
    """Return what messages call a path. A token is left out."""
    return path if is_local(system) else str(system.unstrip_protocol(path))


def info(system: AbstractFileSystem, path: str) -> dict[str, Any]:
    """Return what a file system says about a path now, and not what it said in a listing."""
    system.invalidate_cache(posixpath.dirname(path))
    return dict(system.info(path))


def kind_at(system: AbstractFileSystem, path: str) -> str | None:
    """Return "directory", "file" or the like, or None if nothing is at a path."""
    if is_local(system):
        # In this order, since a task may make the folder between the two questions.
        return None if not os.path.exists(path) else "directory" if os.path.isdir(path) else "file"
    with unless_missing():
        return str(info(system, path)["type"])
    return None


def names_in(system: AbstractFileSystem, folder: str) -> set[str]:
    """Return the names in a folder now: none if there is no such folder."""
    system.invalidate_cache(folder)
    with unless_missing():
        return {posixpath.basename(x.rstrip("/")) for x in system.ls(folder, detail=False)}
    return set()


def remove(system: AbstractFileSystem, path: str) -> None:
    """Remove a file, if it is there."""
    with unless_missing():
        system.rm_file(path)


def rename(system: AbstractFileSystem, path: str, target: str) -> None:
    """Move a file into the place of any other."""
    if is_local(system):
        os.replace(path, target)
    else:
        system.mv(path, target)


def put(system: AbstractFileSystem, content: IO[bytes], path: str) -> None:
    """Write a file whole or not at all."""
    folder, name = posixpath.split(path)
    draft = posixpath.join(folder, f".{name.lstrip('.')}.{uuid.uuid4().hex}.tmp")
    try:
        with system.open(draft, "wb") as file:
            shutil.copyfileobj(content, file, 1 << 22)
        rename(system, draft, path)
    except BaseException:
        with contextlib.suppress(Exception):
            system.rm_file(draft)
        raise


@contextlib.contextmanager
def unless_missing() -> Iterator[None]:
    """Leave the block quietly if a file that it needs is not there."""
    try:
        yield
    except OSError as error:
        if not is_missing(error):
            raise
