import os

import pytest
from click.testing import CliRunner

import serrate as sr
from benchmarks import gpu
from benchmarks.workloads import events

pytestmark = pytest.mark.usefixtures("cupy")


@pytest.mark.skipif(bool(os.environ.get("SERRATE_TEST_GPU")), reason="CuPy is the real one")
def test_the_benchmark_prints_no_figure_from_the_stand_in():
    result = CliRunner().invoke(gpu.command)
    assert result.exit_code == 1
    assert "say nothing about a GPU" in result.stderr
    assert result.stdout == ""


@pytest.mark.gpu
def test_only_a_run_on_the_device_counts_launches():
    source = sr.from_awkward(events.make(500, seed=1), npartitions=1)
    on_device, on_host = (gpu.measure_serrate("q5", source, name) for name in ("cupy", "numpy"))
    assert on_device.counts.tolist() == on_host.counts.tolist()
    assert on_device.launches > on_device.synchronisations > 0
    assert on_host.launches == on_host.synchronisations == 0
