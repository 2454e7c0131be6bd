import functools
import os
import time
from concurrent.futures import ThreadPoolExecutor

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


def makers(keys, made):
    def make(key):
        made.append(key)
        time.sleep(0.005)
        return key.encode()

    return {key: functools.partial(make, key) for key in keys}


def test_workers_that_start_together_make_each_entry_once(cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "PATIENCE_SECONDS", 60)
    keys, made = [f"key{k}" for k in range(12)], []
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(disk_cache.obtain, [makers(keys, made)] * 4))
    assert results == [{key: key.encode() for key in keys}] * 4
    assert sorted(made) == sorted(keys) == sorted(path.name for path in cache.iterdir())


def test_the_claim_of_a_dead_worker_is_waited_for_last_and_then_cleared(cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "PATIENCE_SECONDS", 0.02)
    cache.mkdir()
    (cache / "a.claim").touch()
    made = []
    assert disk_cache.obtain(makers("ab", made)) == {"a": b"a", "b": b"b"}
    assert made == ["b", "a"]
    assert sorted(path.name for path in cache.iterdir()) == ["a", "b"]


def test_a_claim_in_a_read_only_folder_is_not_waited_for(cache, monkeypatch):
    cache.mkdir()
    (cache / "a.claim").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions would not stop root.
    made = []
    assert disk_cache.obtain(makers("ab", made)) == {"a": b"a", "b": b"b"}
    assert made == ["a", "b"]


def test_entries_are_made_though_the_folder_cannot_be(cache):
    cache.write_text("a file in the way")
    assert disk_cache.obtain(makers("a", [])) == {"a": b"a"}


def test_a_maker_that_fails_leaves_no_claim(cache):
    with pytest.raises(ZeroDivisionError):
        disk_cache.obtain({"a": lambda: 1 / 0})
    assert not list(cache.iterdir())
