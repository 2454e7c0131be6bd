"""Sources, stages, the dask layer, and the task that runs a partition."""
