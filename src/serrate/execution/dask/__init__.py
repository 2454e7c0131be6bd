"""Turning a plan into dask tasks, and handing them to a scheduler."""
