"""``serrate run``."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import inspect
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import cloudpickle
from distributed import Client

from serrate.batch.analysis import is_processor
from serrate.batch.batch import Batch
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.export import export
from serrate.batch.fileset.datasets import read_fileset
from serrate.batch.options import Options
from serrate.cli._cluster import local_cluster
from serrate.execution.settings import Settings

FAILED, SKIPPED, INTERRUPTED = 1, 3, 130
_MODULE = "serrate_analysis"
_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("analysis", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("fileset")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the outputs and the report. Only a dry run needs none.",
)
@click.option("--scheduler", metavar="ADDRESS", help="The dask scheduler of a running cluster.")
@click.option("--workers", type=_COUNT, help="The local workers to start, or else to wait for.")
@click.option("--backend", help="The backend for every partition. By default, workers choose.")
@click.option("--checkpoint", metavar="FOLDER", help="Where to save and reuse partitions.")
@click.option("--skip-bad-files", is_flag=True, help="Go on without what cannot be read.")
@click.option(
    "--per-partition", is_flag=True, default=None, help="Call the analysis for each partition."
)
@click.option("--dry-run", is_flag=True, help="Print the columns, bytes and tasks, and stop.")
@click.option("--tree", help="The tree of the ROOT files that name none.")
@click.option("--schema", help="How to group flat columns, such as nanoaod.")
@click.option("--max-files", type=_COUNT, help="Read only so many files of each dataset.")
@click.option("--max-rows", type=_COUNT, help="Read only so many rows of each dataset.")
@click.option("--traceback", "is_verbose", is_flag=True, help="Show where an error was raised.")
def run(
    analysis: Path,
    fileset: str,
    out: Path | None,
    scheduler: str | None,
    workers: int | None,
    backend: str | None,
    checkpoint: str | None,
    skip_bad_files: bool,
    dry_run: bool,
    is_verbose: bool,
    **reading: Any,
) -> None:
    """Run the `analyse` of the Python file ANALYSIS over a JSON or YAML FILESET.

    In place of `analyse`, the file may define one of coffea's processors: an instance, or a class
    that takes no arguments. Its schema is then NanoAODSchema by default, as in coffea.

    The file may also define `options`, a dict of the reader's options.

    The exit code is 0 for success, 3 for success with skipped files, 1 for a failure, 2 for a
    mistake on the command line, and 130 after Ctrl-C.
    """
    if out is None and not dry_run:
        raise click.UsageError("Missing option '--out'.")
    given = {name: value for name, value in reading.items() if value is not None}
    if skip_bad_files:
        given["on_bad_file"] = "skip"
    with _exit_codes(analysis, checkpoint, is_verbose):
        module = _load(analysis)
        analyse, defaults = _analysis_in(module, analysis.name)
        options = Options.of(**{**defaults, **getattr(module, "options", {}), **given})
        # Now, so that a mistake does not wait for a cluster to start.
        read_fileset(fileset)
        if dry_run:
            with _client(scheduler, workers) if scheduler else contextlib.nullcontext() as client:
                click.echo("\n".join(Batch(analyse, fileset, options, client).describe()))
            return
        assert out is not None
        out.mkdir(parents=True, exist_ok=True)
        saved = None if checkpoint is None else Checkpoint.at(checkpoint)
        with _client(scheduler, workers) as client:
            batch = Batch(analyse, fileset, options, client)
            result = batch.run(saved, Settings.capture(backend), progress=True)
        export(result, out)
    report = result.report
    click.echo(report.advice())
    click.echo(
        f"{sum(report.rows.values()):,} rows from {report.partitions:,} partitions, "
        f"{report.reused:,} of them reused. The report is {out / 'report.json'}."
    )
    if report.failures:
        sys.exit(SKIPPED)


@contextlib.contextmanager
def _exit_codes(analysis: Path, checkpoint: str | None, is_verbose: bool) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
            yield
    except KeyboardInterrupt:
        kept = f" Run it again to go on from {checkpoint}." if checkpoint else ""
        click.echo(f"\nInterrupted.{kept}", err=True)
        sys.exit(INTERRUPTED)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            frame for frame in frames if is_verbose or Path(frame.filename) == analysis.resolve()
        ]
        lines = [*traceback.format_list(own), *traceback.format_exception_only(error)]
        click.echo("".join(lines), err=True, nl=False)
        sys.exit(FAILED)


def _load(path: Path) -> ModuleType:
    """Import a file, so that its code and that of the modules beside it travels with the tasks."""
    path = path.resolve()
    loader = importlib.machinery.SourceFileLoader(_MODULE, str(path))
    spec = importlib.util.spec_from_loader(_MODULE, loader)
    assert spec is not None
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    # Not through the loader, whose cached bytecode can miss an edit within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    for name, each in list(sys.modules.items()):
        home = Path(getattr(each, "__dict__", {}).get("__file__") or "")
        top = name.partition(".")[0]
        is_beside = home == path.parent / f"{top}.py" or home.is_relative_to(path.parent / top)
        if each is module or (is_beside and top not in ("serrate", "__main__")):
            cloudpickle.register_pickle_by_value(each)
    return module


def _analysis_in(module: ModuleType, file: str) -> tuple[Any, dict[str, Any]]:
    """Return what a module has to run, and the options that go with it."""
    if hasattr(module, "analyse"):
        return module.analyse, {}
    base = getattr(sys.modules.get("coffea.processor"), "ProcessorABC", ())
    values = list(vars(module).values())
    classes = [x for x in values if inspect.isclass(x) and issubclass(x, base)]
    own = [x for x in classes if x.__module__ == module.__name__ and not x.__subclasses__()]
    found = list(filter(is_processor, values)) or own
    if len(found) != 1:
        raise AttributeError(
            f"{file} defines no `analyse`, and {len(found) or 'no'} processors\n"
            "Give that name to a function of the events, or to an object with a process method."
        )
    from coffea.nanoevents import NanoAODSchema

    try:
        return found[0]() if found is own else found[0], {"schema": NanoAODSchema}
    except TypeError as error:
        error.add_note(f"Make an instance in {file}, as in `processor = {own[0].__name__}(...)`.")
        raise


@contextlib.contextmanager
def _client(address: str | None, workers: int | None) -> Iterator[Client]:
    # At Ctrl-C, asyncio would log a traceback for each of the client's waits that is cut short.
    # It does so from another thread, which may be sooner than a handler here could stop it.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    with contextlib.ExitStack() as stack:
        cluster = address or stack.enter_context(local_cluster(workers))
        client = stack.enter_context(Client(cluster))
        if workers is not None:
            client.wait_for_workers(workers)
        yield client
