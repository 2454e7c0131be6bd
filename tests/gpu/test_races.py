"""The hand-written CUDA C, on real threads under ThreadSanitizer."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from serrate.backends.cuda import submission
from serrate.backends.cuda.kernels import kernel
from tests.gpu.helpers import assert_all_match
from tests.ir.programs import FAILURE, Inputs, xp

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("simulator")]

BARRIER = "__syncthreads();"
BARRIERS = [match.start() for match in re.finditer(re.escape(BARRIER), kernel.prelude())]


def every_shared_function():
    """Return programs that between them call each function of the headers, and their inputs."""
    inputs, random = Inputs(), np.random.default_rng(0)
    counts = [*random.poisson(2, 300), 600, 0, 40]
    _, offsets, total = inputs.lists(counts)
    x = inputs.buffer(random.integers(0, 50, sum(counts)).astype(float), total)
    bins, table = xp.astype(x, np.int64), inputs.buffer(np.arange(9.0))
    sinks = {
        "offsets": offsets,
        "weighted": xp.bincount(bins, x, 50),
        "counted": xp.bincount(bins, xp.full(total, 1), 50),
        "total": xp.bincount(xp.zeros(total), x, 1),
    }
    others = {
        "large": xp.bincount(bins, x, 5000),
        "kept": xp.positions(xp.greater(xp.check(x, xp.less(x, 50), FAILURE), 20)),
        "parents": xp.expand(offsets, total),
        "found": xp.searchsorted(table, x),
        "order": xp.argsort(x, offsets),
        "moved": xp.scatter(x, xp.subtract(total, xp.arange(total)), x),
        **{name: xp.reduce(name, x, offsets) for name in ("sum", "max", "argmin")},
    }
    return sinks, others, inputs


def run_on_threads(removed):
    """Run the programs, in a process that has the sanitizer, less one barrier or none."""
    whole, (sinks, others, inputs) = kernel.prelude(), every_shared_function()
    if removed is not None:
        kernel.prelude = lambda: whole[:removed] + whole[removed + len(BARRIER) :]
    # Every launch gets several blocks, so that those can race too.
    submission._blocks = lambda *_: 4
    assert_all_match(sinks | others if removed is None else sinks, inputs)


def sanitized(removed):
    asked = ["g++", "-print-file-name=libtsan.so"]
    runtime = subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip()
    environment = {
        "LD_PRELOAD": runtime,
        "SERRATE_SIMULATOR": "threads",
        # Libraries that were not built for the sanitizer would only raise false alarms.
        "TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1 report_bugs=1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    script = f"from tests.gpu.test_races import run_on_threads; run_on_threads({removed})"
    command = [sys.executable, "-c", script]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=600
    )


def test_no_kernel_has_a_race():
    done = sanitized(None)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("number", range(len(BARRIERS)))
def test_a_removed_barrier_is_caught(number):
    assert "ThreadSanitizer: data race" in sanitized(BARRIERS[number]).stderr
