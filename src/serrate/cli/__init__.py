"""The ``serrate`` command."""

import click

from serrate.cli.backends import backends
from serrate.cli.demo import demo
from serrate.cli.inspect import inspect
from serrate.cli.run import run
from serrate.version import __version__


@click.group(commands=[backends, demo, inspect, run])
@click.version_option(__version__, prog_name="serrate")
def main() -> None:
    """Lazy, partitioned arrays for nested, ragged data."""
