"""Whether this machine has a GPU. Every worker asks, so this imports none of the backend."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from pathlib import Path


def is_present() -> bool:
    """Return whether this process can see a GPU, usable or not."""
    return not _is_hidden() and _has_device_file()


def may_be_present() -> bool:
    """Return False if there is surely no GPU. This starts none, which can take seconds."""
    return not _is_hidden() and ("cupy" in sys.modules or _may_have_device())


def _is_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


@functools.cache
def _has_device_file() -> bool:
    return any(Path("/dev").glob("nvidia[0-9]*"))


@functools.cache
def _may_have_device() -> bool:
    # Windows, and Linux under Windows, have no such file for a GPU.
    is_windows = sys.platform == "win32" or Path("/dev/dxg").exists()
    return _has_device_file() or (is_windows and importlib.util.find_spec("cupy") is not None)
