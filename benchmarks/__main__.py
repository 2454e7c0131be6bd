"""``python -m benchmarks``: one command a workload."""

import click

from benchmarks import adl, batch, corrections, fills, gpu, gradients, ttbar

if __name__ == "__main__":
    click.Group(
        commands=[
            adl.command,
            corrections.command,
            fills.command,
            gpu.command,
            gradients.command,
            ttbar.command,
            *batch.COMMANDS,
        ],
        help="Serrate's benchmarks.",
    )()
