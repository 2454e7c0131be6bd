"""From traced nodes to results: planning stages, making dask tasks, and running them.

A computation starts in `collection` and goes through three packages in turn. `plan` cuts the
program into phases, `dask` turns those into tasks and submits them, and `worker` is what a task
runs. `source` defines where the rows come from.

Rows come in three units. A *partition* is the rows of one task, a *chunk* is what a reader yields,
and a *tile* is what a backend runs at once.
"""
