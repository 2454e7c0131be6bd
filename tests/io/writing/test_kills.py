"""Writes whose client or worker is killed at a random moment, or whose disk fills up.

CI runs a few, seeded. For more, set SERRATE_KILLS.
"""

import multiprocessing
import os
import resource
import signal
import time
from random import Random

import numpy as np
import pytest
from distributed import Client

import serrate as sr
from serrate.io.files import storage

KINDS = ["parquet", "json", "root"]
JOBS = ["write", "overwrite", "checkpoint"]
VICTIMS = ["client", "worker", "client", "disk"]
PARTS, ROWS = 6, 600
OLD, NEW = [0] * ROWS, list(range(ROWS))


def in_parts(values, parts):
    return sr.Array({"x": np.array(values)}).repartition(parts)


def work(kind, job, folder, **options):
    write, out = getattr(sr, f"to_{kind}"), folder / "out"
    if job == "checkpoint":
        sr.run(
            lambda events: write(events, out, overwrite=True),
            {"rows": [str(folder / "in")]},
            checkpoint=folder / "saved",
            **options,
        )
    else:
        rows = sr.from_parquet(folder / "in")
        write(rows, out / "rows", overwrite=job == "overwrite").compute(**options)


def die_at(step, delay):
    """Have this process killed near its nth change to a folder, where a kill can do most harm."""
    left = iter(range(step, -1000, -1))

    def dying(function):
        def call(*arguments):
            if next(left) == 0:
                # The alarm's default action ends the process as abruptly as SIGKILL does.
                signal.setitimer(signal.ITIMER_REAL, delay)
            time.sleep(0.001)
            return function(*arguments)

        return call

    os.replace, storage.remove = dying(os.replace), dying(storage.remove)


def fill_the_disk(most_bytes):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))


def as_client(mishap, arguments, kind, job, folder):
    mishap(*arguments)
    try:
        work(kind, job, folder, scheduler="sync")
    except OSError as error:
        os._exit(3 if "has room" in str(error) else 1)


def state(kind, paths):
    try:
        found = getattr(sr, f"from_{kind}")(paths).x.compute(scheduler="sync").to_list()
    except sr.io.UnreadableFileError as error:
        return "error" if "unfinished" in error.reason else "absent"
    assert found in (OLD, NEW)
    return "old" if found == OLD else "new"


def with_a_dying_worker(moment, *arguments):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with Client(n_workers=1, threads_per_worker=2, set_as_default=False, **options) as client:
        (before,) = client.run(os.getpid).values()
        client.run(die_at, *moment)
        work(*arguments, scheduler=client)
        assert client.submit(os.getpid).result() != before


@pytest.mark.parametrize("seed", range(int(os.environ.get("SERRATE_KILLS", 9))))
def test_a_folder_is_old_new_or_an_error_and_a_rerun_makes_it_new(tmp_path, seed):
    random, out = Random(seed), tmp_path / "out" / "rows"
    kind, job, victim = KINDS[seed % 3], JOBS[seed // 3 % 3], VICTIMS[seed % 4]
    sr.to_parquet(in_parts(NEW, PARTS), tmp_path / "in").compute()
    if job != "write":
        getattr(sr, f"to_{kind}")(in_parts(OLD, PARTS + 2), out).compute()
    moment = random.randrange(PARTS * (3 if job == "write" else 4)), random.uniform(1e-5, 2e-3)

    if victim == "worker":
        with_a_dying_worker((moment[0] % (2 * PARTS + 4), moment[1]), kind, job, tmp_path)
        assert state(kind, out) == "new"
    else:
        mishap = (
            (die_at, moment) if victim == "client" else (fill_the_disk, [random.randrange(99, 400)])
        )
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["serrate.io", "serrate.batch.batch", "uproot"])
        process = context.Process(target=as_client, args=(*mishap, kind, job, tmp_path))
        process.start()
        process.join()
        assert process.exitcode in ((0, -signal.SIGALRM) if victim == "client" else (3,))

    found = {state(kind, out), state(kind, out / "*")}
    print(f"\n{victim} {found}")
    assert found in [{"new"}, {"error"}, {"absent" if job == "write" else "old"}]
    if not (job == "write" and found == {"new"}):
        work(kind, job, tmp_path, scheduler="sync")
    assert state(kind, out) == "new"
    assert len(list(out.glob("[!.]*"))) == PARTS
