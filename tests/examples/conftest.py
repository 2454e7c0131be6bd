import pytest

from examples import synthetic


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """Synthetic files, their corrections and a fileset."""
    folder = tmp_path_factory.mktemp("toy")
    synthetic.main([str(folder), "--events", "1000"], standalone_mode=False)
    return folder


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
