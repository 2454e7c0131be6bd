"""Real correction files against correctionlib, and faulty ones."""

import gzip
import json
import pickle
import subprocess
import sys

import awkward as ak
import correctionlib
import dask
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed
from tests.physics.corrections.documents import (
    binning,
    category,
    correction,
    document,
    formula,
    load,
    transform,
)

RANGES = {"JetEta": 6, "JetPt": 9000, "JetA": 1, "Rho": 90, "axis0": 3, "axis1": 600}
STACK = "Summer22_22Sep2023_RunCD_V3_DATA_L1L2L3Res_AK4PFPuppi"


@pytest.fixture(scope="module")
def jerc(data_folder):
    return both(data_folder / "corrections" / "jet_jerc_Summer22_V3.json.gz")


def both(path):
    """Return Serrate's set, correctionlib's, and the edges of each input in the whole file."""
    edges = {}

    def note(node):
        if node.get("nodetype") == "binning":
            edges.setdefault(node["input"], set()).update(node["edges"])
        elif node.get("nodetype") == "multibinning":
            edges.update(zip(node["inputs"], node["edges"], strict=True))

    json.loads(gzip.decompress(path.read_bytes()), object_hook=note)
    theirs = correctionlib.CorrectionSet.from_file(str(path))
    return sr.physics.CorrectionSet.from_file(path), theirs, edges


def samples(inputs, edges, systematic="nom", size=6000):
    """Return random values, edges and their neighbours, and values out of range."""
    rng, columns = np.random.default_rng(2), []
    for variable in inputs:
        if variable.type == "string":
            columns.append(systematic)
            continue
        marks = np.array([*edges.get(variable.name, [0])], float)
        spread = RANGES[variable.name] * rng.uniform(-1, 1, size)
        near = [marks, np.nextafter(marks, np.inf), np.nextafter(marks, -np.inf), [-1e5, 1e5]]
        kinds = [spread, np.abs(spread) / 30, rng.choice(np.concatenate(near), size)]
        columns.append(rng.choice(np.concatenate(kinds), size))
    return columns


def described(correction):
    inputs = [(x.name, x.type, x.description) for x in [*correction.inputs, correction.output]]
    return correction.name, correction.description, inputs


def assert_all_match(ours, theirs, edges):
    assert sorted(ours) == sorted(theirs)
    for name, own in ours.items():
        assert described(own) == described(theirs[name])
        for systematic in ["nom", "up", "down"] if "ScaleFactor" in name else ["nom"]:
            columns = samples(own.inputs, edges, systematic)
            actual, expected = own.evaluate(*columns), theirs[name].evaluate(*columns)
            np.testing.assert_allclose(sr.to_numpy(actual), expected, 1e-9, 1e-15, err_msg=name)


def test_every_jet_correction_matches_correctionlib(jerc):
    ours, theirs, edges = jerc
    assert (len(ours), len(ours.compound)) == (74, 2)
    assert_all_match(ours, theirs, edges)
    assert_all_match(ours.compound, theirs.compound, edges)


def test_electron_scale_factors_match_correctionlib(data_folder):
    path = data_folder / "corrections" / "testSF2d.corr.json.gz"
    assert_all_match(*both(path))


@pytest.mark.parametrize(
    "name",
    [
        STACK,
        "Summer22_22Sep2023_V3_MC_Total_AK4PFPuppi",
        "Summer22_22Sep2023_JRV1_MC_ScaleFactor_AK4PFPuppi",
    ],
)
def test_ragged_jet_corrections_run_fused_on_every_backend(jerc, name, backend):
    ours, theirs = ({**each, **each.compound}[name] for each in jerc[:2])
    columns = samples(ours.inputs, jerc[2], "up", size=600)
    # XLA flushes the neighbours of zero to zero.
    columns = [x if isinstance(x, str) else np.where(abs(x) < 1e-300, 0, x) for x in columns]
    fields = {str(k): x for k, x in enumerate(columns) if not isinstance(x, str)}
    jets = sr.from_awkward(ak.unflatten(ak.zip(fields), [0, 1, 5] * 100), npartitions=2)
    result = ours.evaluate(
        *[jets[str(k)] if str(k) in fields else x for k, x in enumerate(columns)]
    )
    assert "opaque" not in sr.explain(result)
    with dask.config.set({"serrate.backend": backend}):
        result = computed(result, "always")
    assert sr.num(result).to_list() == [0, 1, 5] * 100
    np.testing.assert_allclose(sr.to_numpy(sr.flatten(result)), theirs.evaluate(*columns), 1e-9)


def test_a_correction_survives_pickling():
    sf = load(binning("x", [0, 1, 2], [formula("x + 1"), formula("x + 2")], 7.0))
    assert pickle.loads(pickle.dumps(sf)).evaluate([0.5, 1.5, 3], 0).to_list() == [1.5, 3.5, 7.0]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    text = "\ufeff" + document(correction(2.5, description="µ")).replace("\n", "\r\n")
    (tmp_path / "sf.json").write_bytes(text.encode())
    (tmp_path / "sf.json.gz").write_bytes(gzip.compress(text.encode()))
    sets = [sr.physics.CorrectionSet.from_file(path) for path in tmp_path.iterdir()]
    for each in [*sets, sr.physics.CorrectionSet.from_string(text)]:
        assert (each["sf"].evaluate(0, 0), each["sf"].description) == (2.5, "µ")


def nested(depth):
    node = 1.0
    for _ in range(depth):
        node = transform("x", 1.0, node)
    return node


def inside(node):
    return document(correction(binning("x", [0, 1, 2], [1.0, node]), "xyns"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 2,\n "corrections": [,]}', "line 2, column 18"),
        ("", "line 1, column 1"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "its top: expected an object, but found a list"),
        ('{"schema_version": 1}', "schema_version: expected 2, but found 1"),
        (document(correction(1.0), correction(2.0)), r"corrections\[1\].name: another"),
        (inside("one"), r'corrections\[0\].data.content\[1\]: expected a number, but found "one"'),
        (inside({"nodetype": "spline"}), r"content\[1\].nodetype: expected one of .*spline"),
        (inside({"nodetype": "binning"}), r'content\[1\]: "input" is missing'),
        (inside(binning("z", [0, 1], [1.0])), "input: expected one of x, y, n, s"),
        (inside(binning("s", [0, 1], [1.0])), "s is string, but must be real or int"),
        (inside(binning("x", [1, 0], [1.0])), "edges: there must be two or more"),
        (inside(binning("x", [0, None], [1.0])), r"edges\[1\]: expected a number"),
        (inside(binning("x", {"n": 10**12, "low": 0, "high": 1}, [1.0])), "1 values for 1000"),
        (inside(binning("x", [0, 1], [1.0], "clip")), "flow: expected one of clamp"),
        (inside(category("n", {"a": 1.0})), "key: expected an integer"),
        (inside({"nodetype": "formularef", "index": 0}), "no generic formula 0"),
        (inside(formula("12.5 + * x")), r"expression: .* at character 8"),
        (inside(formula("x +")), "at its end"),
        (inside(formula("__import__('os')")), "at character 12"),
        (inside(formula("gamma(x)")), "no function gamma"),
        (inside(formula("z")), "needs 3 variables"),
        (inside(formula("[2] * x", parameters=[1.0])), r"uses \[2\], but has 1"),
        (inside(formula("(" * 5000 + "x" + ")" * 5000)), "nested more than 200"),
        (inside(formula("x+" * 60_000 + "x")), "longer than 100000"),
        (inside(nested(70)), "nested more than 64"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_file_is_named_with_the_place_of_the_fault(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        sr.physics.CorrectionSet.from_file(tmp_path / "bad.json")


def test_a_file_that_is_cut_short_or_absent_is_named(tmp_path):
    (tmp_path / "cut.json.gz").write_bytes(gzip.compress(document().encode())[:-12])
    with pytest.raises(ValueError, match=r"cut\.json\.gz cannot be read"):
        sr.physics.CorrectionSet.from_file(tmp_path / "cut.json.gz")
    with pytest.raises(FileNotFoundError, match=r"none\.json"):
        sr.physics.CorrectionSet.from_file(tmp_path / "none.json")


def test_a_long_flat_formula_needs_no_recursion():
    assert load(formula("x+" * 3000 + "y")).evaluate(1.0, 0.5) == 3000.5


def test_a_network_is_refused_by_name_and_spares_the_other_corrections():
    text = document(correction({"nodetype": "lwtnn"}, name="net"), correction(2.0))
    corrections = sr.physics.CorrectionSet.from_string(text)
    assert corrections["sf"].evaluate(0, 0) == 2.0
    with pytest.raises(NotImplementedError, match="'net' has a node of kind lwtnn"):
        corrections["net"].evaluate(0, 0)
    with pytest.raises(KeyError, match=r"no correction 'nett'.*\['net'"):
        corrections["nett"]


def test_importing_serrate_does_not_load_the_corrections():
    script = "import sys, serrate; print([m for m in sys.modules if 'lark' in m or '.jets' in m])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
