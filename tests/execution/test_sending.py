import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

import serrate as sr
from serrate.cli._cluster import local_cluster


def limits(dask_worker):
    unsent = dask_worker.plugins["shuffle"].memory_limiter_comms.limit
    return dask.config.get("distributed.p2p.comm.concurrency"), unsent


def test_an_exchange_limits_what_small_workers_send_and_those_that_join_later(tmp_path):
    keys = np.random.default_rng(0).permutation(1000)
    paths = [tmp_path / f"{k}.parquet" for k in range(4)]
    for path, part in zip(paths, np.split(keys, 4), strict=True):
        pq.write_table(pa.table({"key": part}), path)
    with local_cluster(1, memory_limit="1GiB") as cluster, Client(cluster) as client:
        assert list(client.run(limits).values()) == [(10, 1 << 30)]
        ordered = sr.sort_by(sr.from_parquet(paths), "key").key.compute(scheduler=client)
        assert ordered.to_list() == sorted(keys)
        cluster.scale(2)
        client.wait_for_workers(2)
        assert list(client.run(limits).values()) == [(2, 32 << 20)] * 2
