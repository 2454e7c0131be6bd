import subprocess
import sys

import serrate as sr
from tests.api import snapshot


def test_no_public_name_is_removed_or_changed():
    broken = snapshot.broken(snapshot.recorded(), snapshot.current())
    assert not broken, "\n".join(
        [
            *broken,
            f"If every existing call still works, record the change with: {snapshot.REGENERATE}",
        ]
    )


def test_every_public_name_is_recorded():
    added = sorted(snapshot.current().keys() - snapshot.recorded().keys())
    assert not added, f"new public names: {added}\nRecord them with: {snapshot.REGENERATE}"


def test_the_comparison_notices_removals_and_changes_but_not_additions(monkeypatch):
    before = snapshot.current()
    monkeypatch.delattr(sr, "num")
    monkeypatch.setattr(sr, "firsts", lambda array, axis=0: None)
    monkeypatch.setattr(sr.Array, "to_list", lambda self, extra: None)
    monkeypatch.setattr(sr, "novelty", lambda: None, raising=False)
    names = [line.split(":")[0] for line in snapshot.broken(before, snapshot.current())]
    assert names == ["sr.Array.to_list", "sr.firsts", "sr.num"]


def test_importing_and_using_serrate_loads_no_optional_array_library():
    script = """
import sys
import serrate as sr
array = sr.from_buffers(*sr.to_buffers(sr.Array([[1, 2], [3]]) + 1))
assert sr.backend(array, [1], 2.5) == "numpy" and "jax" in sr.backends.backend_names()
print(sorted({"jax", "cupy", "awkward"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "[]"
