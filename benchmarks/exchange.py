"""Sorting, grouping and joining more nested rows than a cluster has memory for."""

import hashlib
import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

import serrate as sr
from serrate.cli._cluster import local_cluster

PER_FILE, MEAN_HITS = 100_000, 48
BYTES_PER_FILE = PER_FILE * 8 * (3 + MEAN_HITS)
_MIXER = 2_654_435_761


@click.command("exchange")
@click.option("--gigabytes", default=4.0, show_default=True, help="The size of the larger job.")
@click.option("--memory", default="1GB", show_default=True, help="The limit of each worker.")
def command(gigabytes, memory):
    """Sort, group and join on two small workers: a tenth of the rows, all, and with a kill."""
    files = 10 * max(1, round(gigabytes * 1e8 / BYTES_PER_FILE))
    with tempfile.TemporaryDirectory() as folder:
        paths, facts = zip(*(_write(Path(folder), k) for k in range(files)), strict=True)
        options = {"memory_limit": memory, "local_directory": folder, "host": "127.0.0.1"}
        with local_cluster(2, **options) as cluster, Client(cluster) as client:
            for name, work in {"sort": _sort, "group": _group, "join": _join}.items():
                _run(client, work, paths[:2], facts[:2])  # So that the kernels are compiled.
                few = _run(client, work, paths[: files // 10], facts[: files // 10])
                every = _run(client, work, paths, facts)
                killed = _run(client, work, paths, facts, kill_after=every[0] / 2)
                if killed[1] != every[1]:
                    raise click.ClickException(f"killing a worker changed the result of {name}")
                click.echo(
                    f"{name:6}{files * BYTES_PER_FILE / 1e9:.1f} GB in {every[0]:.1f} s, "
                    f"{every[0] / few[0]:.1f} times a tenth of it. With a worker killed, "
                    f"{killed[0]:.1f} s and the same bits."
                )


def _write(folder, number):
    """Write a file. Return its path, and each row's id, key and sum of hits."""
    random = np.random.default_rng(number)
    ids = np.arange(PER_FILE) + number * PER_FILE
    keys, counts = ids * _MIXER % 1_000_003, 1 + random.poisson(MEAN_HITS - 1, PER_FILE)
    hits, offsets = random.random(counts.sum()), np.cumulative_sum(counts, include_initial=True)
    table = pa.table({"id": ids, "key": keys, "hits": pa.LargeListArray.from_arrays(offsets, hits)})
    path = folder / f"{number:04}.parquet"
    pq.write_table(table, path, compression="none", use_dictionary=False)
    return str(path), np.rec.fromarrays([ids, keys, np.add.reduceat(hits, offsets[:-1])])


def _sort(paths, ids, keys, sums):
    ordered, order = sr.sort_by(sr.from_parquet(paths), "key"), np.argsort(keys, kind="stable")
    return (ordered.id, sr.sum(ordered.hits, axis=1)), (ids[order], sums[order])


def _group(paths, ids, keys, sums):
    # The last row of a group cannot be found early, so all the rows move.
    last = sr.group_by(sr.from_parquet(paths), "key")[:, -1]
    places = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
    return (last.id, sr.sum(last.hits, axis=1)), (ids[places], sums[places])


def _join(paths, ids, keys, sums):
    rows, wanted = sr.from_parquet(paths), ids * _MIXER % len(ids)
    found = sr.join(rows.id * _MIXER % len(ids), rows, on="id")[:, 0]
    return (found.key, sr.sum(found.hits, axis=1)), (keys[wanted], sums[wanted])


def _run(client, work, paths, facts, kill_after=None):
    """Return the seconds that a job took, and a digest of its result, which has been checked."""
    client.wait_for_workers(2)
    workers, known = client.run(os.getpid), np.concatenate(facts)
    lazy, expected = work(list(paths), *(known[name] for name in known.dtype.names))
    if kill_after is not None:
        threading.Timer(kill_after, os.kill, [min(workers.values()), signal.SIGKILL]).start()
    start = time.perf_counter()
    found = [np.asarray(x) for x in sr.compute(*lazy, scheduler=client)]
    seconds = time.perf_counter() - start
    if not (np.array_equal(found[0], expected[0]) and np.allclose(found[1], expected[1], 1e-12)):
        raise click.ClickException("the result differs from NumPy's")
    client.wait_for_workers(2)
    if len(set(workers) - set(client.run(os.getpid))) != (kill_after is not None):
        raise click.ClickException("a worker ran out of memory, or the kill came too late")
    return seconds, hashlib.sha256(b"".join(x.tobytes() for x in found)).digest()
