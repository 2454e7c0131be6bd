"""Gradients agree with central differences of eager results, for each kind of operation."""

import itertools
import json

import awkward as ak
import dask
import numpy as np
import pytest

import serrate as sr
from serrate.backends.cpu.backend import NumpyBackend
from serrate.ir.functions import UFUNCS
from tests.oracle import partitioned

ROWS = 24
POINT = np.array([0.7, 1.3, -0.4])
CUTS = {"one": (), "uneven": (0, 5, 5, 6, 17), "many": tuple(range(2, ROWS, 2))}


def make_events():
    random = np.random.default_rng(0)
    counts = random.poisson(2, ROWS)
    size = counts.sum()
    jets = {
        "pt": random.uniform(1, 3, size),
        "eta": random.normal(size=size),
        "phi": random.uniform(-3, 3, size),
        "mass": random.uniform(0.1, 0.5, size),
    }
    assert (counts == 0).any()
    return ak.Array({"jets": ak.unflatten(ak.zip(jets), counts), "x": random.normal(size=ROWS)})


EVENTS = make_events()


def moved(e, p):
    return e.jets.pt * p[0] + np.sin(e.jets.eta * p[1]) + p[2]


def flat(e, p):
    return np.sin(e.x * p[0] + p[1]) + p[2] * e.x


def bent(x):
    return sr.sum(np.sin(x))


def combinations(e, p):
    a, b = sr.unzip(sr.combinations(moved(e, p), 2))
    return bent(a * b)


def vectors(e, p):
    j = e.jets
    columns = {"pt": j.pt * p[0], "eta": j.eta * p[1], "phi": j.phi + p[2], "mass": j.mass}
    a, b = sr.unzip(sr.combinations(sr.zip(columns, with_name="Momentum4D"), 2))
    return bent((a + b).mass + a.deltaR(b) + (a + b).eta)


def correction(e, p):
    formula = {
        "nodetype": "formula",
        "expression": "erf(x / 3) + log(x * x + 1) * y",
        "parser": "TFormula",
        "variables": ["a", "b"],
    }
    binning = {"nodetype": "binning", "input": "b", "edges": [-1.0, 0.0, 1.0], "flow": "clamp"}
    document = {
        "name": "c",
        "version": 1,
        "inputs": [{"name": name, "type": "real"} for name in "ab"],
        "output": {"name": "w", "type": "real"},
        "data": binning | {"content": [formula, 1.5]},
    }
    text = json.dumps({"schema_version": 2, "corrections": [document]})
    return bent(sr.physics.CorrectionSet.from_string(text)["c"].evaluate(moved(e, p), e.jets.eta))


def histogram(e, p):
    h = sr.hist.Hist.new.Reg(4, -1, 1).Weight().fill(e.jets.eta, weight=moved(e, p))
    return sr.sum(h.values() / np.sqrt(h.variances() + 1))


def smoothed(e, p):
    h = sr.hist.Hist.new.Reg(4, 0, 2).Weight()
    sr.smooth_fill(h, moved(e, p), bandwidth=0.15, weight=sr.smooth_cut(e.x, p[2], p[0]))
    return bent(h.values()) + bent(h.variances())


def placed(e, p):
    return bent(sr.concatenate([moved(e, p), sr.singletons(flat(e, p))], axis=1)[:, -1] * e.x)


LOSSES = {
    "maps": lambda e, p: bent(moved(e, p)) ** 2,
    "masks": lambda e, p: bent(np.log(moved(e, p) - 1)[moved(e, p) > 1.2]),
    "options": lambda e, p: bent(sr.fill_none(sr.firsts(moved(e, p)), p[1]) * e.x),
    "takes": lambda e, p: bent(moved(e, p)[sr.argmax(e.jets.eta, axis=1, keepdims=True)]),
    "table": lambda e, p: bent(sr.take(p, sr.digitize(e.jets.eta, [-0.5, 0.5])) * e.jets.pt),
    "interpolation": lambda e, p: bent(sr.interp(e.x * p[0], [-1.0, 0.0, 1.0], p)),
    "combinations": combinations,
    "sorting": lambda e, p: bent(sr.sort(moved(e, p)) * sr.local_index(e.jets)),
    "concatenation": placed,
    "segment sum": lambda e, p: bent(sr.sum(moved(e, p), axis=1)),
    "segment prod": lambda e, p: bent(sr.prod(moved(e, p), axis=1)),
    "segment extrema": lambda e, p: bent(sr.max(moved(e, p), axis=1) * sr.min(flat(e, p))),
    "segment spread": lambda e, p: bent(sr.std(moved(e, p), axis=1)[sr.num(e.jets) > 1]),
    "running sums": lambda e, p: bent(sr.cumulative_sum(moved(e, p), axis=1)),
    "running sums of rows": lambda e, p: bent(sr.cumulative_sum(flat(e, p), axis=0)),
    "vectors": vectors,
    "correction": correction,
    "histogram": histogram,
    "smooth forms": smoothed,
    "three passes": lambda e, p: bent(moved(e, p) / sr.mean(flat(e, p))),
    "statistics": lambda e, p: sr.var(moved(e, p)) * sr.corr(flat(e, p), e.x) + sr.max(flat(e, p)),
    "product of rows": lambda e, p: sr.prod(1 + flat(e, p) / 9),
    "sums down the rows": lambda e, p: bent(sr.sum(moved(e, p), axis=0)),
    "rows": lambda e, p: bent(flat(e, p)[3:19]) * flat(e, p)[7] + bent(flat(e, p)[[20, 1, 1]]),
    "sorted rows": lambda e, p: bent(sr.sort(flat(e, p), axis=0) * e.x),
    "shifted rows": lambda e, p: bent(flat(e, p)[1:] * flat(e, p)[:-1]),
    "joined rows": lambda e, p: sr.var(sr.concatenate([flat(e, p), p, e.x * p[0]])),
}


def differences(function, point, step=1e-6):
    moves = np.eye(len(point)) * step
    return np.array([function(point + x) - function(point - x) for x in moves]) / (2 * step)


def check(loss, cuts, **options):
    def eager(p):
        return float(loss(sr.Array(EVENTS), sr.Array(p)))

    events = partitioned(EVENTS, *cuts)
    step = sr.value_and_grad(lambda p: loss(events, p), **{"scheduler": "sync"} | options)
    value, gradient = step(POINT)
    assert value == pytest.approx(eager(POINT), rel=1e-10)
    assert gradient.any()
    np.testing.assert_allclose(gradient, differences(eager, POINT), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("name", LOSSES)
def test_a_gradient_matches_central_differences(name, cuts):
    check(LOSSES[name], CUTS[cuts])


def test_gradients_match_on_a_cluster(cluster_client):
    for loss in LOSSES.values():
        check(loss, CUTS["uneven"], scheduler=cluster_client)


def several(e, p):
    names = ["masks", "table", "combinations", "segment prod", "histogram", "statistics"]
    return sum(LOSSES[name](e, p) for name in names)


def test_gradients_match_in_compiled_kernels(backend):
    with dask.config.set({"serrate.compile": "always"}):
        check(several, [11], backend=backend)


@pytest.mark.parametrize("name", ["statistics", "sorted rows", "shifted rows", "three passes"])
def test_gradients_match_when_the_passes_cut_different_tiles(name, monkeypatch):
    sizes, start = itertools.cycle([1, 3, 2, 5, 4]), NumpyBackend.start

    def start_with_odd_tiles(self, program, options):
        run = start(self, program, options)
        run.tile_rows = lambda available: min(available, next(sizes))
        return run

    monkeypatch.setattr(NumpyBackend, "start", start_with_odd_tiles)
    check(LOSSES[name], [11], backend="numpy")


@pytest.mark.filterwarnings("ignore:the gradient for")
@pytest.mark.parametrize("name", [k for k, x in UFUNCS.items() if {"d->d", "dd->d"} & {*x.types}])
def test_every_real_ufunc_has_its_slope(name):
    ufunc = UFUNCS[name]
    point = np.array([1.7 if name == "arccosh" else 0.7, 0.3])
    gradient = sr.grad(lambda p: ufunc(*p[: ufunc.nin]), scheduler="sync")(list(point))
    expected = differences(lambda p: ufunc(*p[: ufunc.nin]), point)
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-8)
