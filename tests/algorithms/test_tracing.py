"""What the traced program of a layout algorithm must look like."""

import re
from pathlib import Path

import awkward as ak
import pytest

import serrate as sr
from serrate.execution.collection import outputs_in
from serrate.ir.program import Program
from tests.oracle import computed, partitioned

EVENTS = ak.Array(
    [
        {"Jet": [{"pt": 5.0, "eta": 1.0}, {"pt": 50.0, "eta": 2.0}], "Muon": [1.0], "w": 2.0},
        {"Jet": [], "Muon": [], "w": 3.0},
    ]
)


def primitives(array):
    return [node.op for node in Program(outputs_in([array])).nodes]


@pytest.mark.parametrize(
    "build",
    [
        lambda ev: ev.Jet.pt * ev.Jet.eta * ev.w,
        lambda ev: ev[ev.w > 2].Jet.pt * ev.Jet.eta[ev.w > 2],
        lambda ev: ev.Jet[ev.Jet.pt > 9].eta * ev.Jet.pt[ev.Jet.pt > 9],
        lambda ev: ev.Jet[sr.all(sr.cartesian([ev.Jet.pt, ev.Muon], nested=True)["0"] > 1, axis=2)],
        lambda ev: sr.flatten(ev.Jet.pt) * sr.flatten(sr.broadcast_arrays(ev.w, ev.Jet.eta)[0]),
    ],
)
def test_lists_with_one_history_broadcast_without_a_check_or_an_exchange(build):
    assert not {"check", "before"} & set(primitives(build(partitioned(EVENTS))))


def test_a_check_that_guards_nothing_computed_is_dropped():
    events = partitioned(EVENTS)
    events["second"] = events.Jet.pt[:, 1]
    assert computed(events.w).to_list() == [2.0, 3.0]
    with pytest.raises(IndexError):
        computed(events.second)


def test_selecting_rows_of_a_wide_record_touches_no_field(monkeypatch):
    wide = partitioned(ak.Array([{f"f{k}": k for k in range(1500)}]))
    keep, taken = wide.f0 == 0, []
    xp = wide._layout.xp
    monkeypatch.setattr(xp, "take", lambda *args: taken.append(args))
    assert len(wide[keep].fields) == 1500
    assert not taken


def test_layout_code_never_asks_whether_it_is_tracing():
    # move.py is no algorithm: it chooses the nplike on which operands meet.
    source = Path(sr.__file__).parent
    asks = re.compile(r"TYPETRACER|TypeTracer\)|ir\.node|\"typetracer\"")
    paths = [x for name in ("layouts", "algorithms") for x in (source / name).rglob("*.py")]
    paths.append(source / "hist" / "fill.py")
    assert {path.name for path in paths if asks.search(path.read_text())} <= {"move.py"}
