"""``python -m benchmarks``: one command a workload."""

import click

from benchmarks import adl, batch, corrections, gpu

if __name__ == "__main__":
    click.Group(
        commands=[adl.command, corrections.command, gpu.command, *batch.COMMANDS],
        help="Serrate's benchmarks.",
    )()
