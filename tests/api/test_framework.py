import ast
import inspect

import awkward as ak
import hist
import numpy as np
import pytest

from tests.api import framework, snapshot
from tests.oracle import assert_same


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    """The files and the rows of two datasets."""
    folder, rng = tmp_path_factory.mktemp("fileset"), np.random.default_rng(0)
    fileset, rows = {}, {}
    for name in ("signal", "background"):
        counts = rng.poisson(2, 60)
        columns = {
            f"Jet_{field}": ak.unflatten(rng.uniform(low, high, counts.sum()), counts)
            for field, low, high in [("pt", 0, 120), ("eta", -4, 4), ("phi", -3, 3)]
        }
        rows[name] = ak.Array({**columns, "met": rng.random(60)})
        fileset[name] = [folder / f"{name}{part}.parquet" for part in range(2)]
        for part, path in enumerate(fileset[name]):
            ak.to_parquet(rows[name][30 * part : 30 * part + 30], path, extensionarray=False)
    return fileset, rows


def test_a_preview_gives_columns_and_types_without_data():
    jets = ", ".join(f"Jet_{name}: var * float32" for name in ("pt", "eta", "phi"))
    preview = framework.preview(framework.JetSpectrum(), f"{{{jets}, met: float32}}")
    assert preview.columns == {"Jet_pt", "Jet_eta"}
    assert preview.types == {"leading": "## * ?float32"}


def test_a_run_over_a_fileset_matches_awkward_and_hist(datasets, backend):
    fileset, rows = datasets
    results, ran = framework.run(
        framework.JetSpectrum(), fileset, backend=backend, scheduler="sync"
    )
    assert ran == {backend: 120}
    for name, events in rows.items():
        pt = events.Jet_pt[abs(events.Jet_eta) < 2.4]
        assert results[name]["pt"] == hist.Hist.new.Reg(10, 0, 100).Int64().fill(ak.flatten(pt))
        cached = framework.cache(results[name]["leading"])
        assert_same(framework.restore(cached), ak.max(pt, axis=1))


def test_the_framework_uses_only_public_names():
    nodes = list(ast.walk(ast.parse(inspect.getsource(framework))))
    imports = [ast.unparse(x) for x in nodes if isinstance(x, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if "serrate" in line] == ["import serrate as sr"]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    assert not [node.attr for node in attributes if node.attr.startswith("_")]
    used = {ast.unparse(x) for x in attributes if ast.unparse(x.value) in ("sr", "sr.hist")}
    assert used - set(snapshot.recorded()) == {"sr.hist"}
