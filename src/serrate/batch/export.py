"""A result as files: JSON for every output, ROOT for histograms, and the report."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from serrate.array.array import Array, Record
from serrate.array.operands import is_awkward_array
from serrate.batch.fileset.datasets import folder_names
from serrate.batch.result import Result
from serrate.version import __version__

_MOST_ROOT_AXES = 3


def export(result: Result, folder: Path) -> None:
    """Write each dataset's outputs under ``outputs``, and last of all ``report.json``."""
    (folder / "outputs").mkdir(parents=True, exist_ok=True)
    (folder / "report.json").unlink(missing_ok=True)
    files: dict[str, list[str]] = {}
    for name, stem in folder_names(result.outputs).items():
        outputs = result.outputs[name]
        as_json, as_root = f"outputs/{stem}.json", f"outputs/{stem}.root"
        _write_json(folder / as_json, _plain(outputs))
        (folder / as_root).unlink(missing_ok=True)
        files[name] = [as_json, as_root] if _write_root(folder / as_root, outputs) else [as_json]
    report = {"serrate": __version__, **dataclasses.asdict(result.report), "files": files}
    _write_json(folder / "report.json", report)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{path.name}.tmp")
    yield draft
    os.replace(draft, path)


def _write_json(path: Path, content: object) -> None:
    with _replacing(path) as draft:
        draft.write_text(json.dumps(content) + "\n", encoding="utf-8")


def _is_histogram(value: object) -> bool:
    return "hist" in sys.modules and isinstance(value, sys.modules["hist"].Hist)


def _members(value: Any) -> Mapping[str, Any] | None:
    """Return what a mapping or a dataclass holds, under distinct names."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, Mapping):
        return None
    named = {str(key): item for key, item in value.items()}
    return named if len(named) == len(value) else {repr(key): x for key, x in value.items()}


def _plain(value: Any) -> Any:
    """Return a value as JSON holds it: a histogram in the UHI schema, and oddities as text."""
    if _is_histogram(value):
        import uhi.io.json

        return json.loads(json.dumps(value, default=uhi.io.json.default))
    if type(value).__module__ == "coffea.processor.accumulator":
        value = getattr(value, "value", value)
    if is_awkward_array(value) or isinstance(value, Array | Record | np.ndarray | np.generic):
        value = value.tolist()
    if (members := _members(value)) is not None:
        return {name: _plain(item) for name, item in members.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def _histograms(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if _is_histogram(value):
        yield "/".join(path) or "histogram", value
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            yield from _histograms(item, (*path, str(position)))
    else:
        for name, item in (_members(value) or {}).items():
            yield from _histograms(item, (*path, name))


def _fits_root(histogram: Any) -> bool:
    most_axes = 1 if histogram.kind == "MEAN" else _MOST_ROOT_AXES
    has_bins = histogram.ndim <= most_axes and all(map(len, histogram.axes))
    return bool(has_bins and np.shape(histogram.values()) == histogram.shape)


def _write_root(path: Path, outputs: Any) -> bool:
    """Write the histograms that ROOT can hold, and return whether there were any."""
    histograms = [(name, each) for name, each in _histograms(outputs) if _fits_root(each)]
    if not histograms or find_spec("uproot") is None:
        return False
    import uproot

    with _replacing(path) as draft, draft.open("w+b") as stream, uproot.recreate(stream) as file:
        for name, histogram in histograms:
            file[name] = histogram
    return True
