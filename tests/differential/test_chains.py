"""Random chains of operations on random arrays, four ways: Awkward, eager, interpreted and fused.

CI runs a few, seeded. To search for longer, set SERRATE_FUZZ_SECONDS and SERRATE_FUZZ_SEED.
"""

import itertools
import os
import time
from random import Random

import awkward as ak
import numpy as np
import pytest
from hypothesis import Phase, given, note, seed, settings
from hypothesis import strategies as st

import serrate as sr
from tests.differential.arrays import random_array, random_edges
from tests.differential.known import awkward_is_unreliable
from tests.differential.steps import STEPS
from tests.oracle import assert_same, assert_same_values, computed, deferred, partitioned

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REFUSALS = (ValueError, TypeError, IndexError, AttributeError, NotImplementedError)
MOST_VALUES = 2_000
CHAINS_A_BATCH = {"numpy": 60, "jax": 10, "cupy": 10}


def apply(step, array, axis):
    """Return a step's result, or the error with which it is refused."""
    try:
        return eval(step, {"ak": ak, "np": np, "x": array, "a": axis})
    except REFUSALS as error:
        return error


def compare_with_awkward(step, array, axis, result):
    # Several of Awkward's kernels misread lists with gaps, so it gets the plainest encoding.
    plain = sr.to_awkward(array)
    if awkward_is_unreliable(step, plain, axis):
        return
    try:
        expected = apply(step, plain, axis)
    except (AssertionError, RuntimeError, KeyError):
        return
    if isinstance(expected, ValueError | TypeError | IndexError):
        assert isinstance(result, Exception), f"Awkward refuses this: {expected}"
    elif isinstance(expected, Exception) or (
        isinstance(expected, ak.Array) and not ak.is_valid(expected)
    ):
        return
    elif isinstance(result, Exception):
        raise result
    else:
        assert_same(result, expected, rel=1e-5)


def compare_with_eager(lazy, eager, backend):
    if isinstance(lazy, Exception):
        assert isinstance(eager, Exception), f"only the lazy array refuses this: {lazy}"
        return
    for compile, where in (("never", "numpy"), ("always", backend)):
        if isinstance(eager, Exception):
            with pytest.raises(REFUSALS):
                computed(lazy, compile, where)
        else:
            assert_same_values(computed(lazy, compile, where), eager, rel=1e-5)


def compare_deferred(result, eager):
    """Return the deferred result, or None if it is refused as the eager one is."""
    try:
        if isinstance(result, Exception):
            raise result
        values = result.tolist() if hasattr(result, "tolist") else result
    except REFUSALS:
        if isinstance(eager, Exception):
            return None
        raise
    assert not isinstance(eager, Exception), f"only the eager array refuses this: {eager}"
    assert_same_values(values, eager, rel=1e-5)
    return result


def check_chain(random, backend):
    source = random_array(random)
    edges = random_edges(random, len(source))
    note(f"x = {source.to_list()}  # {source.type}, cut at {edges}")
    keep = np.array([random.random() < 0.6 for _ in source], bool)
    table = partitioned(ak.zip({"x": source, "keep": keep}, depth_limit=1), *edges)
    eager, lazy = sr.from_awkward(source), table.x
    late = deferred(source, random.choice(["never", "always"]), backend)
    assert_same(eager, source)
    for _ in range(random.randint(1, 6)):
        if len(eager) == len(keep) and random.random() < 0.2:
            note(f"x[{keep.tolist()}]")
            eager, lazy, late = eager[keep], lazy[table.keep], late[keep]
        step, axis = random.choice(STEPS), random.randint(-1, max(eager.ndim - 1, 0))
        result, traced = apply(step, eager, axis), apply(step, lazy, axis)
        note(f"a = {axis}; {step}  # {result!r}")
        compare_with_awkward(step, eager, axis, result)
        later = compare_deferred(apply(step, late, axis), result)
        # A lazy array knows no size that depends on its data, so its type can be the wider one.
        same_type = isinstance(result, sr.Array) and isinstance(traced, sr.Array)
        same_type = (
            same_type and traced.ndim and str(traced.type.content) == str(result.type.content)
        )
        if same_type and len(str(result.to_list())) < MOST_VALUES:
            eager, lazy, late = result, traced, later
        elif not (isinstance(result, Exception) and isinstance(traced, Exception)):
            compare_with_eager(traced, result, backend)
    compare_with_eager(lazy, eager, backend)


def check_batch(batch, backend):
    @seed(batch)
    @settings(max_examples=CHAINS_A_BATCH[backend], phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def check(random):
        # Hypothesis draws from only some thousands of seeds, which a long search would repeat.
        check_chain(Random(f"{batch} {random.random()}"), backend)

    check()


@pytest.mark.usefixtures("every_cut_first")
def test_random_chains_agree(backend):
    deadline = time.monotonic() + float(os.environ.get("SERRATE_FUZZ_SECONDS", 0))
    failures = []
    for batch in itertools.count(int(os.environ.get("SERRATE_FUZZ_SEED", 0))):
        # A long search goes on after a fault, and reports them all.
        try:
            check_batch(batch, backend)
        except (Exception, pytest.fail.Exception) as failure:
            failures.append(failure)
        print(f"batch {batch}: {len(failures)} faults so far")
        if time.monotonic() > deadline:
            break
    if failures:
        raise BaseExceptionGroup("some chains disagree", failures)
