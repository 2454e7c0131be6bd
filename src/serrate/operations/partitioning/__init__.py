"""Working with partitions: users' own functions, and the rest of dask."""
