import pytest


@pytest.fixture
def compilations():
    """A list that grows whenever XLA compiles."""
    jax, seen = pytest.importorskip("jax"), []

    def listen(event, seconds, **_):
        if event == "/jax/core/compile/backend_compile_duration":
            seen.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)
