"""Where the default choice between interpreting and compiling is much slower than the other."""

import contextlib
import statistics
import tempfile

import click

from benchmarks.measure import Engine
from tests.differential.steps import STEPS

MODES = ("auto", "always", "never")
MOST = 1.5
NOISE_SECONDS = 0.01


@click.command("cliffs")
@click.option("--rows", "sizes", multiple=True, default=[30_000, 300_000, 3_000_000], type=int)
def command(sizes):
    """Time a first run of each step of the differential tests, in each compile mode."""
    for rows in sizes:
        with contextlib.ExitStack() as stack:
            engines = []
            for mode in MODES:
                cache = {"SERRATE_CACHE_DIR": stack.enter_context(tempfile.TemporaryDirectory())}
                engines.append(stack.enter_context(Engine("steps", variables=cache, mode=mode)))
            times = {step: [each.run(step, [rows]).cpu for each in engines] for step in STEPS}
        ratios = {step: auto / min(others) for step, (auto, *others) in times.items()}
        slow = [k for k, x in times.items() if x[0] > MOST * min(x[1:]) + NOISE_SECONDS]
        click.echo(
            f"{rows:,} rows: the default takes {statistics.geometric_mean(ratios.values()):.2f} "
            f"times the faster mode's CPU time. {len(slow)} of {len(STEPS)} steps take over "
            f"{MOST} times as long, and {NOISE_SECONDS} s more."
        )
        for step in sorted(slow, key=ratios.get, reverse=True):
            cells = (f"{mode} {x:.3f} s" for mode, x in zip(MODES, times[step], strict=True))
            click.echo(f"  {ratios[step]:5.1f}x  {'  '.join(cells)}  {step}")
