"""A typical selection in each experiment's format, against coffea, on one thread."""

import gc
import os
import tempfile
import time
import warnings
from pathlib import Path

import click

from benchmarks.corrections import DATA

TARGET = 3.0
SCHEMAS = ("physlite", "delphes", "treemaker", "pfnano", "scouting")


@click.command("schemas")
@click.argument("schemas", nargs=-1, type=click.Choice(SCHEMAS))
@click.option("--events", default=300_000, show_default=True, help="In each enlarged copy.")
@click.option("--jets", default=2, show_default=True, help="Find the heaviest group of so many.")
@click.option("--repeats", default=3, show_default=True)
def command(schemas, events, jets, repeats):
    """Time a selection for each schema against coffea, over an enlarged copy of its sample.

    Each time is from a file that has not been opened before to the selected values, so it includes
    opening, and for Serrate tracing, but not the compiling that a first run does. The last column
    leaves out the opening of both. The samples are in SERRATE_TEST_DATA.
    """
    from benchmarks.workloads.selections import SAMPLES

    click.echo(f"{events:,} events; CPU seconds, best of {repeats}; the target is {TARGET:g}x")
    click.echo(f"{'':12}{'coffea':>8}{'Serrate':>9}{'speed-up':>10}{'once open':>11}")
    for schema in schemas or SCHEMAS:
        source = DATA / "root" / SAMPLES[schema].file
        if not source.exists():
            click.echo(f"{schema:12}skipped: {source.name} is not in SERRATE_TEST_DATA")
            continue
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            slow, fast = _compare(schema, source, Path(folder), events, jets, repeats)
        ratio, once_open = slow / fast
        verdict = "" if ratio >= TARGET else "  below the target"
        times = f"{slow[0]:8.2f}{fast[0]:9.2f}"
        click.echo(f"{schema:12}{times}{ratio:9.1f}x{once_open:10.1f}x{verdict}")


def _compare(schema, source, folder, events, jets, repeats):
    import numpy as np

    import serrate as sr
    from benchmarks.workloads.enlarged import enlarge
    from benchmarks.workloads.selections import SAMPLES, coffea_events, heaviest

    sample, accessed, path = SAMPLES[schema], [], folder / "enlarged.root"

    def select(events):
        return heaviest(sample.select(events), jets)

    select(coffea_events(schema, source, access_log=accessed))
    names = {each.branch.rpartition("/")[2] for each in accessed}
    ours = sr.necessary_columns(select(sr.from_root(source, sample.tree, schema=schema)))
    # Serrate finds a jet's constituents by their own index, where coffea counts them off.
    enlarge(source, sample.tree, path, names | {x.replace(".", "_") for x in ours}, events)

    def with_serrate(events):
        return select(events).compute(backend="numpy", scheduler="sync")

    engines = [
        (lambda path: coffea_events(schema, path), select),
        (lambda path: sr.from_root(path, sample.tree, schema=schema), with_serrate),
    ]
    # They take turns, so that other work on the machine slows both alike.
    runs = [[_timed(path, k, *engine) for engine in engines] for k in range(repeats + 1)]
    expected, actual = (values.to_numpy() for values, _ in runs[0])
    if not (len(actual) == len(expected) > 0 and np.allclose(actual, expected, rtol=1e-3)):
        raise click.ClickException(f"the values for {schema} differ from coffea's")
    return np.min([[seconds for _, seconds in run] for run in runs[1:]], axis=0)


def _timed(path, k, open, select):
    """Return the values, and the CPU seconds that they took: in all, and after opening."""
    # Under a new name, since Serrate remembers the trees of the last files.
    fresh = path.with_name(f"{k}{select.__name__}.root")
    os.link(path, fresh)
    gc.collect()
    start = time.process_time()
    events = open(fresh)
    opened = time.process_time()
    values = select(events)
    end = time.process_time()
    return values, (end - start, end - opened)
