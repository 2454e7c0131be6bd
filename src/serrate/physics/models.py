"""Machine-learning models, which each worker loads once."""

from __future__ import annotations

import functools
import os
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import fsspec
import numpy as np
from numpy.typing import NDArray

import serrate.namespace as sr
from serrate.execution.user_code.capture import capture
from serrate.ir.opaque import WATCHER

_MODELS_KEPT = 32
_ONNX_DTYPES = {"float": "float32", "double": "float64"}

_loading = threading.RLock()


class Model:
    """A function of padded NumPy arrays that is costly to make, such as a neural network.

    Calling it on Serrate arrays applies it to their rows, as `sr.map_rows` does.

    Args:
        load: Returns the function. It travels to the workers, where it is called once a process.
            The threads of a process share the function, and may call it at the same time.
        type: The type of a row of the result, as for `sr.map_rows`.
        batch_size: The number of rows in every call, which a last one is padded to. Give it for
            JAX, which compiles for each shape. By default a call has all the rows of a tile.

    >>> model = sr.physics.Model(lambda: np.vecdot, type="float64")
    >>> x = sr.fill_none(sr.pad_none(sr.Array([[3.0, 4.0], [], [1.0]]), 2, clip=True), 0.0)
    >>> model(x, x).to_list()
    [25.0, 0.0, 1.0]
    """

    def __init__(
        self, load: Callable[[], Callable[..., Any]], *, type: Any, batch_size: int | None = None
    ) -> None:
        if not callable(load):
            raise TypeError(
                f"cannot call {load!r:.60} to load a model\n"
                "Pass a function that returns the model, or use Model.from_onnx."
            )
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size is {batch_size}\nPass a positive number, or None.")
        is_onnx = isinstance(load, functools.partial) and load.func is _OnnxSession
        self._loader = _Loader(capture(load), reads=not is_onnx)
        self._type, self._batch_size = type, batch_size

    @classmethod
    def from_onnx(
        cls,
        model: str | os.PathLike[str] | bytes,
        *,
        type: Any,
        outputs: str | Sequence[str] | None = None,
        batch_size: int | None = None,
        providers: Sequence[Any] = ("CPUExecutionProvider",),
    ) -> Model:
        """Return a model that onnxruntime runs, on the thread that calls it.

        It takes its inputs in order or by name, and converts each to the precision that it wants.

        Args:
            model: A path or URL, which is read now and so need not be visible to the workers; or
                the file's content.
            type: The type of a row of the result.
            outputs: The name of the output to return, or a list of names for the fields of a
                record. By default, the first output.
            batch_size: As for `Model`. Give it if the model's first axis has a fixed size.
            providers: onnxruntime's execution providers.
        """
        if isinstance(model, bytes):
            content = model
        else:
            with fsspec.open(os.fspath(model), "rb") as file:
                content = file.read()
        load = functools.partial(_OnnxSession, content, outputs, list(providers))
        return cls(load, type=type, batch_size=batch_size)

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """Return the model's result for each row of some arrays, whose lists have a fixed size."""
        call = _Call(self._loader, tuple(named), self._batch_size)
        return sr.map_rows(call, *arrays, *named.values(), type=self._type)


@dataclass(frozen=True)
class _Loader:
    """A model's load function. Its unpickled copies are equal, so a process loads only once.

    Attributes:
        reads: Whether it may read files. An ONNX model's loader holds the model's bytes instead.
    """

    load: Callable[[], Callable[..., Any]] = field(compare=False)
    reads: bool = True
    token: uuid.UUID = field(default_factory=uuid.uuid4)


@dataclass
class _Loaded:
    """A loaded model, and the watcher of the checkpointed run that saw it load, if any."""

    function: Callable[..., Any] | None = None
    watcher: object = None


@functools.lru_cache(_MODELS_KEPT)
def _place_of(loader: _Loader) -> _Loaded:
    return _Loaded()


def _loaded(loader: _Loader) -> Callable[..., Any]:
    """Load a model once, and again for each checkpointed run, which must see what is read."""
    place, watcher = _place_of(loader), WATCHER.get() if loader.reads else None
    if place.function is None or watcher not in (None, place.watcher):
        place.function = None  # So that two copies are never in memory together.
        place.function, place.watcher = loader.load(), watcher
    return place.function


@dataclass(frozen=True)
class _Call:
    """A model's call on some rows. The last of its arguments are passed by ``names``."""

    __name__ = "the model"

    loader: _Loader
    names: tuple[str, ...]
    batch_size: int | None

    def __call__(self, *arrays: NDArray[Any]) -> Any:
        # The cache alone would let every thread that misses load a copy.
        with _loading:
            function = _loaded(self.loader)
        count, split = len(arrays[0]), len(arrays) - len(self.names)
        size, results = self.batch_size or count, []
        for start in range(0, count, size):
            # Repeats of the last row are padding that the model is sure to accept.
            rows = np.arange(start, start + size)
            batch = [x.take(rows, axis=0, mode="clip") for x in arrays]
            named = dict(zip(self.names, batch[split:], strict=True))
            results.append(function(*batch[:split], **named))
        if isinstance(results[0], Mapping):
            return {name: _joined([x[name] for x in results], size, count) for name in results[0]}
        return _joined(results, size, count)


def _joined(batches: Sequence[Any], size: int, count: int) -> NDArray[Any]:
    arrays = [np.asarray(batch) for batch in batches]
    for array in arrays:
        if array.shape[:1] != (size,):
            raise ValueError(
                f"the model returned an array of shape {array.shape} for {size} rows\n"
                "Return an array with a row for each row, or a dict of them."
            )
    return np.concatenate(arrays)[:count]


class _OnnxSession:
    """An onnxruntime session as a function."""

    def __init__(
        self, content: bytes, outputs: str | Sequence[str] | None, providers: Sequence[Any]
    ) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise ImportError(
                f"an ONNX model needs onnxruntime: {error}\n"
                "Install it on every worker, with: pip install onnxruntime"
            ) from error

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # dask already runs a task on each core.
        self._session = onnxruntime.InferenceSession(content, options, providers=providers)
        self._outputs = outputs or self._session.get_outputs()[0].name
        self._dtypes = {}
        for each in self._session.get_inputs():
            element = each.type.removeprefix("tensor(").removesuffix(")")
            self._dtypes[each.name] = np.dtype(_ONNX_DTYPES.get(element, element))

    def __call__(self, /, *arrays: NDArray[Any], **named: NDArray[Any]) -> Any:
        given = dict(zip(self._dtypes, arrays, strict=False), **named)
        if given.keys() != self._dtypes.keys() or len(given) != len(arrays) + len(named):
            raise TypeError(
                f"the model was given {len(arrays)} inputs in order, and {list(named)} by name\n"
                f"Pass one array for each of {list(self._dtypes)}."
            )
        inputs = {
            name: x.astype(self._dtypes[name], casting="same_kind") for name, x in given.items()
        }
        if isinstance(self._outputs, str):
            return self._session.run([self._outputs], inputs)[0]
        return dict(zip(self._outputs, self._session.run(list(self._outputs), inputs), strict=True))
