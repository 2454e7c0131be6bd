"""A backend from another package, installed where only the workers can see it."""

import os
import socket

import awkward as ak
import dask
import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client

import serrate as sr
from serrate.cli import main
from serrate.cli._cluster import local_cluster

PLUGIN = """
import serrate as sr

class Counting(sr.backends.NumpyBackend):
    name = "counting"
    runs = 0

    def device(self):
        return "abacus"

    def start(self, program, options):
        self.runs += 1
        return super().start(program, options)

class Unplugged(sr.backends.NumpyBackend):
    name = "unplugged"

    def problem(self):
        return "it has no power\\nPlug it in."
"""
ENTRY_POINTS = "[serrate.backends]\ncounting = abacus:Counting\nunplugged = abacus:Unplugged\n"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two workers with the package. The first is set to use its backend, the second NumPy."""
    site = tmp_path_factory.mktemp("site")
    info = site / "abacus-1.0.dist-info"
    info.mkdir()
    (site / "abacus.py").write_text(PLUGIN)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: abacus\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    with (
        local_cluster(2, preload=[f"import sys; sys.path.append({os.fspath(site)!r})"]) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        for worker, name in zip(sorted(client.nthreads()), ["counting", "numpy"], strict=True):
            client.run(
                lambda x: dask.config.set({"serrate.backend": x}) and None, name, workers=[worker]
            )
        yield client


def total():
    return sr.sum(sr.from_awkward(ak.Array([[1, 2], [3]] * 20), npartitions=20))


def test_one_graph_runs_on_each_workers_own_backend(client):
    assert "counting" not in sr.backends.backend_names()
    first, second = sorted(client.nthreads())
    (result,), report = sr.compute(total(), report=True, scheduler=client)
    assert result == 120
    places = [(each.worker, each.backend, each.device) for each in report.partitions]
    assert set(places) == {(first, "counting", "abacus"), (second, "numpy", "cpu")}
    runs = client.run(lambda: sr.backends.backend_named("counting").runs)
    assert runs == {first: places.count((first, "counting", "abacus")), second: 0}


def test_a_backend_that_cannot_run_names_the_worker(client):
    with pytest.raises(sr.backends.BackendUnavailableError) as caught:
        total().compute(backend="unplugged", scheduler=client)
    cause, place, remedy = str(caught.value).splitlines()
    assert (cause, remedy) == ("the unplugged backend cannot run: it has no power", "Plug it in.")
    assert any(worker in place for worker in client.nthreads())


def test_a_workers_warning_about_its_gpu_reaches_the_client(client):
    def break_the_gpu():
        sr.backends.backend_named("cupy").problem = sr.backends.backend_named("unplugged").problem
        sr.backends.backend_named("cupy").hardware_present = lambda: True
        sr.backends.cuda.presence.may_be_present = lambda: True
        sr.backends.backend_named("cupy").setup_seconds = lambda *_: 0

    lists = sr.from_regular(sr.Array(np.ones((20_000, 30)))).repartition(npartitions=1)
    client.run(break_the_gpu)
    with pytest.warns(RuntimeWarning, match="has a GPU, but will use NumPy: it has no power"):
        assert sr.sum(sr.combinations(lists, 2)["0"]).compute("auto", scheduler=client) == 8_700_000


def backends_command(*arguments):
    result = CliRunner().invoke(main, ["backends", *arguments])
    return result.exit_code, result.output


def test_the_command_shows_each_workers_choice(client):
    first, second = sorted(client.nthreads())
    reason = "  reason:  the setting serrate.backend\n"
    assert backends_command("--scheduler", client.scheduler.address) == (
        0,
        f"{first}\n  backend: counting\n  device:  abacus\n{reason}"
        f"{second}\n  backend: numpy\n  device:  cpu\n{reason}",
    )


def test_the_command_fails_if_a_worker_could_not_run(client):
    status, output = backends_command(
        "--scheduler", client.scheduler.address, "--backend", "unplugged"
    )
    assert (status, output.count("Plug it in.")) == (1, 2)


def test_the_command_describes_this_machine_without_a_scheduler():
    status, output = backends_command("--backend", "numpy")
    assert (status, output.splitlines()[:2]) == (0, ["this machine", "  backend: numpy"])


def test_the_command_reports_a_scheduler_that_does_not_answer():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        status, output = backends_command("--scheduler", address, "--timeout", "0.2")
    assert status == 1
    assert f"cannot reach a scheduler at {address}" in output
