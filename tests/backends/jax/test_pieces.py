"""Large programs are cut into pieces, and equal pieces are compiled once."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from benchmarks.workloads import ttbar
from benchmarks.workloads.events import make
from serrate.backends.base import RunOptions
from serrate.backends.jax import pieces
from serrate.backends.jax.capacities import levelled
from serrate.backends.jax.steps import lower
from serrate.backends.registry import backend_named
from serrate.execution.plan.planner import make_plan
from serrate.ir.failure import CheckFailedError
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program
from tests.backends.jax.test_padded import assert_random_program_matches
from tests.ir.programs import FAILURE, Inputs, xp
from tests.oracle import partitioned

pytest.importorskip("jax")


@pytest.fixture
def small_pieces(monkeypatch):
    """Have small programs cut as large ones are, so that they compile quickly."""
    monkeypatch.setattr(pieces, "MOST_STEPS", 30)
    monkeypatch.setattr(pieces, "_REACH", 4)
    monkeypatch.setattr(pieces, "_LEAST_SAVED", 10)


@pytest.fixture(scope="module")
def lists():
    random = np.random.default_rng(0)
    counts = random.poisson(3, 400)
    return ak.unflatten(random.uniform(0, 50, counts.sum()), counts)


def test_more_variations_add_little_to_compile():
    events = partitioned(make(10, seed=1))

    def steps_to_compile(variations):
        outputs = []

        def book(name, values, weight, *binning):
            filled = sr.hist.Hist.new.Reg(*binning).Weight().fill(values, weight=weight)
            outputs.extend(filled.values()._request().outputs)

        ttbar.analyse(events, book, variations)
        program = simplify(make_plan(outputs)[0].stages[0].program)
        codes = {piece.code for piece in pieces.cut(lower(program), set(program.outputs))}
        return sum(len(code.body) for code in codes), len(program.nodes)

    (one, few), (ten, many) = steps_to_compile(1), steps_to_compile(10)
    assert many > 4 * few
    assert ten < 1.5 * one


def test_variations_share_code_but_keep_their_own_constants(small_pieces, compilations, lists):
    def varied(x, k):
        # In the first two variations, the scale or the offset equals another constant.
        scaled = x * (1 + k / 64)
        a, b = ak.unzip(ak.combinations(scaled[scaled > 1], 2))
        return ak.sum(np.maximum(a - b, 1), axis=1) + (ak.num(a) + k) // (k + 1)

    lazy = partitioned(lists)
    actual = sr.compute(*(varied(lazy, k) for k in range(24)), backend="jax", scheduler="sync")
    for k, result in enumerate(actual):
        np.testing.assert_allclose(result.to_list(), varied(lists, k), rtol=1e-13)
    assert 1 < len(compilations) < 12


def test_a_gradient_through_variations(small_pieces, lists):
    lazy, scales = partitioned(lists), 1 + np.arange(8) / 16

    def loss(p):
        return sum(sr.sum(sr.sum(np.sin(lazy * p * scale), axis=1) ** 2) for scale in scales)

    def slope(x):
        return 2 * ak.sum(ak.sum(np.sin(x * 0.5), axis=1) * ak.sum(x * np.cos(x * 0.5), axis=1))

    gradient = sr.grad(loss, backend="jax", scheduler="sync")(0.5)
    assert gradient == pytest.approx(sum(slope(lists * scale) for scale in scales), rel=1e-10)


def chain(start, count):
    for k in range(count):
        start = xp.add(xp.multiply(start, 3), k)
    return start


def test_a_check_in_one_of_several_equal_pieces_fails_the_tile(small_pieces):
    def checked(values):
        inputs = Inputs()
        x = inputs.buffer(np.array(values))
        outputs = [chain(xp.check(x, xp.not_equal(x, k), FAILURE), 6) for k in range(10, 20)]
        return Program(outputs), inputs

    program, passing = checked([1, 2])
    run = backend_named("jax").start(program, RunOptions())
    assert [x.tolist() for x in run.feed(passing, 2)] == [[908, 1637]] * 10
    with pytest.raises(CheckFailedError):
        run.feed(checked([1, 14])[1], 2)


def test_an_overflow_compiles_again_only_the_pieces_that_it_touches(small_pieces, compilations):
    def both(counts):
        inputs = Inputs()
        given, offsets, total = inputs.lists(counts)
        mixed = given
        for k, name in enumerate(np.random.default_rng(0).choice(["add", "bitwise_xor"], 90)):
            mixed = xp.map(str(name), mixed, k + 1)
        return Program([mixed, xp.expand(offsets, total)]), inputs

    program, small = both([1, 2, 1])
    run = backend_named("jax").start(program, RunOptions())
    run.feed(small, 3)
    first = len(compilations)
    compilations.clear()
    assert run.feed(both([5000, 0, 7])[1], 3)[1].tolist() == [0] * 5000 + [2] * 7
    assert len(compilations) == 1 < first


def test_capacities_are_shared_only_where_that_wastes_little():
    table = {"a": 100, "b": 90, "c": 10, "d": 8, "e": 95}
    assert levelled(table, ["abcd", "e"]) == {"a": 100, "b": 100, "c": 10, "d": 10, "e": 95}


def test_a_random_program_in_pieces(small_pieces):
    assert_random_program_matches(1)
