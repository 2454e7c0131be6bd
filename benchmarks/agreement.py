"""Whether two histograms of a query differ by no more than float32 rounding can explain.

Engines round differently, so an event that lies on a bin edge, on a cut, or on a tie between two
candidates may land in different bins. This finds those events again in float64, with Awkward. A
bin may differ by the number of them that could fall in it, and by no more.
"""

import functools

import awkward as ak
import numpy as np
import pyarrow.parquet as pq

from benchmarks.workloads import adl

ROUNDING = 8 * float(np.finfo(np.float32).eps)
EDGES = np.linspace(*adl.BINS[1:], adl.BINS[0] + 1)


# hist divides before it scales, which puts a value on some edges into the bin below. ROOT does not.
_SCALED_EDGES = (EDGES[:-1] - EDGES[0]) / (EDGES[-1] - EDGES[0]) * adl.BINS[0]
_UNDISPUTED_EDGES = np.flatnonzero(np.floor(_SCALED_EDGES) == np.arange(adl.BINS[0]))


def unexplained_bins(query, paths, counts, expected, is_from_root=False):
    """Return the bins in which two histograms differ by more than rounding.

    If ROOT filled one, the bins on either side of an edge that it treats differently count as one.
    """
    firsts = _UNDISPUTED_EDGES if is_from_root else np.arange(adl.BINS[0])
    difference = np.abs(np.add.reduceat(np.subtract(counts, expected), firsts))
    allowed = np.add.reduceat(_allowance(query, tuple(paths)), firsts) if difference.any() else 0
    return firsts[difference > allowed].tolist()


@functools.cache
def _allowance(query, paths):
    allowed = np.zeros(adl.BINS[0])
    if query in _DOUBTFUL:
        for path in paths:
            for group in range(pq.read_metadata(path).num_row_groups):
                events = ak.from_parquet(path, row_groups=[group])
                for values in _DOUBTFUL[query](ak.values_astype(events, np.float64)):
                    allowed += np.histogram(ak.to_numpy(ak.flatten(values, axis=None)), EDGES)[0]
    return allowed


def _cartesian(objects):
    pt, pz = objects.pt, objects.pt * np.sinh(objects.eta)
    energy = np.sqrt(pt**2 + pz**2 + objects.mass**2)
    return [pt * np.cos(objects.phi), pt * np.sin(objects.phi), pz, energy]


def _summed(values, size):
    return functools.reduce(np.add, ak.unzip(ak.combinations(values, size)))


def _root(square, error):
    """Return a square root and its error."""
    return np.sqrt(np.maximum(square, 0)), error / np.sqrt(np.maximum(square, error))


def _mass(x, y, z, energy):
    return _root(energy**2 - x**2 - y**2 - z**2, ROUNDING * energy**2)


def _contenders(distance, error):
    """Return the candidates that could be the nearest."""
    return distance - error <= ak.fill_none(ak.min(distance + error, axis=1), np.inf)


def _across_edges(values, error):
    """Return both ends of each value's range, if they lie in different bins."""
    low, high, width = values - error, values + error, EDGES[1] - EDGES[0]
    crosses = np.floor((low - EDGES[0]) / width) != np.floor((high - EDGES[0]) / width)
    return [low[crosses], high[crosses]]


def _q5(events):
    mass, error = _mass(*(_summed(each, 2) for each in _cartesian(events.Muon)))
    on_cut = (abs(mass - 60) <= error) | (abs(mass - 120) <= error)
    return [events.MET.pt[ak.any(on_cut & (_summed(events.Muon.charge, 2) == 0), axis=1)]]


def _q6(events):
    x, y, z, energy = (_summed(each, 3) for each in _cartesian(events.Jet))
    mass, error = _mass(x, y, z, energy)
    could_win = _contenders(abs(mass - 172.5), error)
    pt, scale = np.hypot(x[could_win], y[could_win]), _summed(events.Jet.pt, 3)[could_win]
    return [pt[ak.num(pt) > 1], *_across_edges(pt, ROUNDING * scale)]


def _q7(events):
    leptons = ak.concatenate([events.Muon, events.Electron], axis=1)
    jets = events.Jet[events.Jet.pt > 30]
    jet, lepton = ak.unzip(ak.cartesian([jets, leptons[leptons.pt > 10]], nested=True))
    distance = np.hypot(jet.eta - lepton.eta, (jet.phi - lepton.phi + np.pi) % (2 * np.pi) - np.pi)
    most, least = (
        ak.sum(jets.pt[ak.all(distance >= 0.4 + shift, axis=2)], axis=1)
        for shift in (-ROUNDING, ROUNDING)
    )
    # The sums themselves are exact: the generated pt has few enough digits.
    return [most[most != least], least[most != least]]


def _q8(events):
    leptons = ak.concatenate([events.Muon, events.Electron], axis=1)
    code = ak.concatenate([13 * events.Muon.charge, 11 * events.Electron.charge], axis=1)
    opposite = _summed(code, 2) == 0
    mass, error = _mass(*(_summed(each, 2)[opposite] for each in _cartesian(leptons)))
    contenders = ak.sum(_contenders(abs(mass - 91.2), error), axis=1)
    scale = 2 * leptons.pt * events.MET.pt
    mt, mt_error = _root(scale * (1 - np.cos(events.MET.phi - leptons.phi)), ROUNDING * scale)
    selected = (ak.num(leptons) >= 3) & (contenders > 0)
    return [mt[selected & (contenders > 1)], *_across_edges(mt[selected], mt_error[selected])]


# The first four queries do no arithmetic, so they must agree exactly.
_DOUBTFUL = {"q5": _q5, "q6": _q6, "q7": _q7, "q8": _q8}
