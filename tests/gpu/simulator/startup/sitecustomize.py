"""With this folder on PYTHONPATH, every process gets the simulated driver, dask's workers too."""

from tests.gpu import simulator

simulator.install()
