"""Ctrl-C ends a script whose tasks would run for minutes, and frees a cluster's workers."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import Client

import serrate as sr

SCRIPT = """
import signal, time, dask, numpy as np, serrate as sr

def announce(values):
    print("running", flush=True)
    time.sleep({seconds})
    return values

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = sr.from_regular(sr.Array(np.ones((20_000, 200), "f4"))).repartition(1)
    x = sr.map_items(announce, x, dtype="float32")
    a, b, c = sr.unzip(sr.combinations(x, 3))
    total = sr.sum(np.sin(a + b * c))
    {call}
"""
TIMEOUT = 30


@contextlib.contextmanager
def running(folder, call, seconds=0):
    (folder / "script.py").write_text(SCRIPT.format(call=call, seconds=seconds))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [sys.executable, folder / "script.py"]
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.readline() == b"running\n"
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("call", "seconds"),
    [
        ("total.compute()", 600),
        ("total.compute(scheduler='processes')", 600),
        ("dask.compute(total)", 0),
    ],
)
def test_ctrl_c_ends_a_script(tmp_path, call, seconds):
    with running(tmp_path, call, seconds) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == -signal.SIGINT


@pytest.fixture
def client():
    places = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, processes=False, set_as_default=False, **places) as client:
        yield client


def test_a_worker_drops_a_task_that_is_no_longer_wanted(client):
    def wait_until(is_busy):
        deadline = time.monotonic() + TIMEOUT
        while any(client.run(executing).values()) != is_busy:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def executing(dask_worker):
        return any("serrate-partition" in str(x.key) for x in dask_worker.state.executing)

    x = sr.from_regular(sr.Array(np.ones((4_000, 300), "f4")).repartition(1))
    a, b, c = sr.unzip(sr.combinations(x, 3))
    future = client.compute(sr.sum(np.sin(a + b * c)))
    wait_until(is_busy=True)
    future.cancel()
    wait_until(is_busy=False)
    assert sr.sum(x[:, 0] > 0).compute(scheduler=client) == 4_000
