"""`run`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from serrate.batch.batch import Batch
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.options import Options
from serrate.batch.result import Result
from serrate.execution.settings import Settings
from serrate.io.files.paths import PathLike


def run(
    analyse: Any,
    fileset: Mapping[str, Any] | PathLike,
    *,
    checkpoint: PathLike | None = None,
    on_bad_file: str = "raise",
    backend: str | None = None,
    retries: int = 3,
    max_files: int | None = None,
    max_rows: int | None = None,
    scheduler: Any = None,
    checkpoint_options: Mapping[str, Any] | None = None,
    progress: bool = False,
    per_partition: bool = False,
    sums: str | Sequence[str] | Mapping[str, str | Callable[[Any], Any]] | None = None,
    **reader_options: Any,
) -> Result:
    """Run an analysis over every dataset of a fileset, and return the outputs and a report.

    Args:
        analyse: A function of the lazy events, or an object with such a ``process`` method. It
            returns lazy arrays, histograms and writes, in any containers. It is called once for
            all the datasets that have one type of rows, and agree on the ``events.metadata`` that
            it reads.
            ``events.parameters`` has the same numbers and strings as lazy values.
            A ``ProcessorABC`` means what it does in coffea, a call for each chunk, and is traced
            once only where that gives the same answer.
        fileset: ``{name: [paths]}``, or ``{name: {"files": ..., "treename": ..., "metadata":
            ...}}`` as coffea takes it, or the path of a JSON or YAML file that holds either.
        checkpoint: A folder or URL in which to save each finished partition, and to look for it.
        on_bad_file: ``"raise"`` to stop at a file that cannot be read, or ``"skip"`` to leave its
            partitions out of every output, and report them.
        backend: The backend for every partition. By default, each worker chooses its own.
        retries: How many more times to try a read after a transient error, with growing waits.
        max_files: Read only the first so many files of each dataset.
        max_rows: Read only the first so many rows of each dataset.
        scheduler: A dask client, or a scheduler's name. By default, dask's usual choice.
        checkpoint_options: Passed to the checkpoint's fsspec file system.
        progress: Whether to show a progress bar, in a terminal or a notebook.
        per_partition: Whether to call the analysis for each partition, on arrays that have values
            when it asks for them. Its outputs are then added up as coffea's are.
        sums: Branches of the files' ``Runs`` trees, such as ``["genEventSumw"]``, whose sums over
            each dataset join its ``parameters`` and ``metadata``. A dict gives each sum a name,
            and a branch or a function of the tree's rows. They are for just the files that are
            processed: one that is bad in part is skipped whole.
        **reader_options: Passed to the reader, which the files' suffix picks: ``tree``,
            ``schema``, ``columns``, ``defaults``, ``rows_per_partition``, ``storage_options``,
            ``type``, ``scan``, and for JSON ``line_delimited``. ``schema`` may be one of
            coffea's classes.

    >>> import tempfile, pyarrow as pa, pyarrow.parquet as pq
    >>> def analyse(events):
    ...     return {"total": sr.sum(events.x) * events.parameters["scale"]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pq.write_table(pa.table({"x": [1, 2, 3]}), f"{folder}/a.parquet")
    ...     one = {"files": [f"{folder}/a.parquet"], "metadata": {"scale": 0.5}}
    ...     result = sr.run(analyse, {"one": one, "two": {**one, "metadata": {"scale": 2.0}}})
    >>> float(result.outputs["one"]["total"]), float(result.merged()["total"])
    (3.0, 15.0)
    >>> result.report.rows
    {'one': 3, 'two': 3}
    """
    given = {"max_files": max_files, "max_rows": max_rows, "per_partition": per_partition}
    options = Options.of(
        on_bad_file=on_bad_file, retries=retries, sums=sums, **given, **reader_options
    )
    settings = Settings.capture(backend)
    saved = None if checkpoint is None else Checkpoint.at(checkpoint, checkpoint_options)
    return Batch(analyse, fileset, options, scheduler).run(saved, settings, progress)
