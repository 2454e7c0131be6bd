"""``python -m benchmarks``: one command a workload."""

import click

from benchmarks import (
    adl,
    batch,
    chart,
    cliffs,
    corrections,
    exchange,
    fills,
    gpu,
    gradients,
    scheduler,
    schemas,
    targets,
    ttbar,
)

if __name__ == "__main__":
    click.Group(
        commands=[
            adl.command,
            chart.command,
            cliffs.command,
            corrections.command,
            exchange.command,
            fills.command,
            gradients.command,
            scheduler.command,
            schemas.command,
            targets.command,
            ttbar.command,
            *batch.COMMANDS,
            *gpu.COMMANDS,
        ],
        help="Serrate's benchmarks.",
    )()
