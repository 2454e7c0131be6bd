"""The example's two optimisations."""

import runpy
from pathlib import Path

import dask


def test_the_example_gains_significance_and_recovers_the_injected_scale(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gradients.py"))
    with dask.config.set(scheduler="sync"):
        significances, scale, error = example["main"](tmp_path / "plot.png")
    assert significances[-1] > 1.3 * significances[0]
    assert abs(scale - example["INJECTED_SCALE"]) < error < 0.002
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
