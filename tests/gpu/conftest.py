import gc

import pytest


@pytest.fixture
def limit_memory(cupy):
    """A function that leaves CuPy only so many more bytes."""
    pool = cupy.get_default_memory_pool()

    def limit(size):
        gc.collect()
        pool.free_all_blocks()
        pool.set_limit(size=pool.total_bytes() + size)

    yield limit
    pool.set_limit(size=0)
