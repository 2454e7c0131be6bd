"""The hardware and the versions that figures were taken with."""

import json
import os
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.measure import ROOT

_OURS = ["serrate", "dask", "numpy", "pyarrow", "llvmlite", "uproot", "numba", "awkward", "vector"]
_THEIRS = ["dask-awkward", "dask-histogram", "dask", "awkward", "pyarrow"]


def describe():
    """Return lines on the machine, and on each environment that is set up. This needs Linux."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    lines = [
        f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB",
        f"Python {platform.python_version()}, {_versions(_OURS, sys.path)}",
    ]
    for packages in ROOT.glob(".venv-dask-awkward/lib/*/site-packages"):
        lines.append(_versions(_THEIRS, [str(packages)]))
    for record in ROOT.glob(".venv-root/conda-meta/root_base-*.json"):
        lines.append(f"ROOT {json.loads(record.read_text())['version']}")
    return lines


def _versions(names, path):
    found = (
        (name, next(iter(metadata.distributions(name=name, path=path)), None)) for name in names
    )
    return ", ".join(f"{name} {package.version}" for name, package in found if package)
