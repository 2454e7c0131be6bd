"""``python -m benchmarks``: one command a workload."""

import click

from benchmarks import adl

if __name__ == "__main__":
    click.Group(commands=[adl.command], help="Serrate's benchmarks.")()
