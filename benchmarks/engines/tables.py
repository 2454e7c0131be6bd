"""Any of the engines that the queries across rows are written for."""

import functools
import importlib
from pathlib import Path


def prepare(workload, paths, engine):
    """The only path is the folder of the inputs."""
    return getattr(_queries(engine, *paths), workload)


@functools.cache
def _queries(engine, folder):
    return importlib.import_module(f"benchmarks.workloads.tables.{engine}").Queries(Path(folder))
