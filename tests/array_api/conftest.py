import pytest


@pytest.fixture(params=["numpy", "jax", pytest.param("cupy", marks=pytest.mark.gpu), "lazy"])
def place(request):
    """Each backend, and "lazy" for the TypeTracer."""
    if request.param == "cupy":
        request.getfixturevalue("cupy")
    return request.param
