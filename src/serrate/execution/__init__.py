"""From traced nodes to results: planning stages, making dask tasks, and running them."""
