"""What a tile asks of a GPU, as the simulated driver counts it."""

import tempfile

import click

from benchmarks.gpu.jobs import NAMES, Files, require_agreement, simulated_driver

MOST_LAUNCHES = {"q5": 9, "q6": 12, "q7": 20, "q8": 35, "ttbar": 120}
MOST_WAITS = 2
MOST_BYTES_A_ROW = {"q6": 500}


@click.command("gpu-counts")
@click.option("--rows", default=10_000, show_default=True, help="The rows in a file.")
def command(rows):
    """Count a tile's launches, waits, copies and bytes. The exit status is 1 if any is too high.

    Each job runs twice on one file, and is then counted on another. That file is one partition,
    and all that its task asks for counts as one tile's. Launches include the zeroing of memory.
    """
    simulator, misses = simulated_driver(), []
    click.echo(f"On the {simulator.NAME}:")
    click.echo("job    launches  waits  uploads  bytes a row: uploaded  touched")
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            earlier, counted = (Files(folder, rows, seed=seed).job(name) for seed in range(2))
            for _ in range(2):
                earlier(backend="cupy", scheduler="sync")
            with simulator.counting() as used:
                actual = counted(backend="cupy", scheduler="sync")
            require_agreement(name, actual, counted(backend="numpy"))
            if not used["touched_bytes"]:
                raise click.ClickException("no bytes were counted\nSet SERRATE_SIMULATOR=watched.")
            launches, touched = used["kernels"] + used["fills"], used["touched_bytes"] / rows
            click.echo(
                f"{name:6} {launches:8} {used['waits']:6} {used['uploads']:8}"
                f" {used['uploaded_bytes'] / rows:22.0f} {touched:8.0f}"
            )
            limits = {
                "launches": (launches, MOST_LAUNCHES[name]),
                "waits": (used["waits"], MOST_WAITS),
                "bytes a row": (touched, MOST_BYTES_A_ROW.get(name, touched)),
            }
            misses += [f"{name}: over {most} {k}" for k, (n, most) in limits.items() if n > most]
    if misses:
        raise click.ClickException("; ".join(misses))
