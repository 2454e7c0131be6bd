"""``python -m benchmarks``: one command a workload."""

import click

from benchmarks import adl, gpu

if __name__ == "__main__":
    click.Group(commands=[adl.command, gpu.command], help="Serrate's benchmarks.")()
