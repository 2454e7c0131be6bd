"""Every speed target, in one table."""

import dataclasses
import json
from pathlib import Path

import click

from benchmarks import machine, ttbar
from benchmarks.measure import ENOUGH_SECONDS
from benchmarks.rows import (
    adl,
    growth,
    jax_compiling,
    json_lines,
    orders,
    parallel,
    processors,
    scale_out,
    skipping,
    startup,
    systematics,
    tables,
)

ROWS = {
    "adl-parquet": adl.from_parquet,
    "adl-root": adl.from_root,
    "ttbar": systematics.many_events,
    "ttbar-example": ttbar.against_coffea,
    "overhead": systematics.few_events,
    "jax": jax_compiling.first_run,
    "processors": processors.against_coffea,
    "orders": orders.against_dask_awkward,
    "tables": tables.against_polars_and_duckdb,
    "json": json_lines.against_pyarrow,
    "parallel": parallel.two_against_one,
    "skipping": skipping.against_reading_all,
    "scale-out": scale_out.cores_fed,
    "tenfold": growth.tenfold,
    "startup": startup.first_query,
}


@click.command("targets")
@click.option(
    "--row",
    "names",
    multiple=True,
    default=list(ROWS),
    type=click.Choice(list(ROWS)),
    help="A row to run. Repeat it for more; by default, all run.",
)
@click.option(
    "--repeats",
    default=3,
    type=click.IntRange(min=1),
    show_default=True,
    help="The most timed runs of each measurement.",
)
@click.option(
    "--json",
    "output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="A file to save the figures in, for the chart.",
)
def command(names, repeats, output):
    """Measure Serrate against each of its speed targets, after checking its results."""
    if output and not output.parent.is_dir():
        raise click.BadParameter(f"the folder {output.parent} does not exist", param_hint="--json")
    click.echo(
        "Each ratio is the first figure over the second, on one thread unless stated. Engines take "
        f"turns,\nand the best of up to {repeats} runs counts. One that has run for "
        f"{ENOUGH_SECONDS:g} s is not repeated.\n"
    )
    rows = {}
    for name in names:
        rows[name] = ROWS[name](repeats)
        rows[name].show()
        # Saved as they come, so that a row that fails does not lose the others.
        if output:
            saved = {name: dataclasses.asdict(row) for name, row in rows.items()}
            output.write_text(json.dumps({"machine": machine.describe(), "rows": saved}, indent=1))
    click.echo("\n".join(machine.describe()) + "\n")
    _print_summary(rows)


def _print_summary(rows):
    verdicts = [
        (f"{name}: {figure.label}, {' / '.join(figure.measured)}", figure.is_met)
        for name, row in rows.items()
        for figure in row.figures
        if figure.is_met is not None
    ]
    missed = [label for label, is_met in verdicts if not is_met]
    click.echo(f"{len(verdicts) - len(missed)} of the {len(verdicts)} targets measured are met.")
    for label in missed:
        click.echo(f"MISSED {label}")
