import os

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


def test_a_full_cache_drops_what_was_used_longest_ago(cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 3500)
    monkeypatch.setattr(disk_cache, "_SAVED_BETWEEN_CHECKS", 1)
    first, second, third, fourth = (f"k{number:040x}" for number in range(4))
    for age, key in enumerate([first, second, third]):
        disk_cache.save(key, bytes(1000))
        os.utime(cache / key, (age, age))
    (cache / "notes.txt").write_bytes(bytes(9000))
    os.utime(cache / "notes.txt", (0, 0))
    assert disk_cache.load(first) is not None
    disk_cache.save(fourth, bytes(1000))
    assert {path.name for path in cache.iterdir()} == {first, third, fourth, "notes.txt"}
