import pytest

from serrate.compiler import disk_cache


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SERRATE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_what_is_saved_is_loaded(cache):
    assert disk_cache.load("key") is None
    disk_cache.save("key", b"code")
    assert disk_cache.load("key") == b"code"
    assert [path.name for path in cache.iterdir()] == ["key"]


def test_a_torn_or_misnamed_file_is_a_miss(cache):
    disk_cache.save("key", b"code")
    stored = (cache / "key").read_bytes()
    (cache / "key").write_bytes(stored[:-1])
    (cache / "other").write_bytes(stored)
    assert disk_cache.load("key") is None
    assert disk_cache.load("other") is None


def test_a_folder_that_cannot_be_made_is_harmless(cache):
    cache.write_text("a file in the way")
    disk_cache.save("key", b"code")
    assert disk_cache.load("key") is None


def test_an_empty_setting_turns_the_cache_off(monkeypatch):
    monkeypatch.setenv("SERRATE_CACHE_DIR", "")
    disk_cache.save("key", b"code")
    assert disk_cache.load("key") is None
