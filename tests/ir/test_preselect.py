"""Cutting rows first must change no result, and must happen where a late cut guards the work."""

import awkward as ak
import dask
import hist
import numpy as np
import pytest

import serrate as sr
from serrate.execution.collection import outputs_in
from serrate.execution.plan.planner import make_plan
from serrate.ir.passes.positions import prove_positions
from serrate.ir.passes.preselect import select_rows_first
from serrate.ir.program import Program
from tests.oracle import assert_same, assert_same_values, computed, partitioned

ROWS = 60


def shop():
    random = np.random.default_rng(1)
    counts = random.poisson(3, ROWS)
    inner = random.poisson(2, counts.sum())
    prices = random.integers(1, 50, counts.sum()).astype(float)
    columns = {
        "open": random.random(ROWS) < 0.6,
        "staff": random.integers(0, 5, ROWS),
        "price": ak.unflatten(prices, counts),
        "parts": ak.unflatten(ak.unflatten(random.integers(0, 9, inner.sum()), inner), counts),
        "place": random.integers(0, 9, (ROWS, 2)),
        "rating": ak.mask(random.integers(1, 6, ROWS), random.random(ROWS) < 0.8),
    }
    return ak.zip(columns, depth_limit=1)


SHOP = shop()


def work(x):
    a, b, c = ak.unzip(ak.combinations(x.price, 3))
    spread = np.log(a * b + c) ** 1.5 + np.cos(a - b * c)
    best = ak.fill_none(ak.firsts(spread[ak.argmax(spread, axis=1, keepdims=True)]), 0.0)
    ordered = x.price[ak.argsort(x.price)]
    extras = ak.sum(ak.sum(x.parts, axis=2), axis=1) + x.place[:, 1] + ak.fill_none(x.rating, 0)
    return best + ak.sum(ordered[:, :2], axis=1) + extras


def is_cut_first(lazy):
    plan, _ = make_plan(outputs_in([lazy]))
    programs = [prove_positions(Program(x.program.outputs, x.rows)) for x in plan.stages]
    return any(select_rows_first(program) is not program for program in programs)


def after_a_trigger(x):
    x = x[x.open]
    return work(x)[x.staff > 1]


LATE_CUTS = {
    "column": lambda x: work(x)[x.open],
    "count of items": lambda x: work(x)[ak.sum(x.price > 20, axis=1) >= 2],
    "beside a costly cut": lambda x: work(x)[x.open & (work(x) > 30) & (x.staff != 2)],
    "no row passes": lambda x: work(x)[x.staff > 9],
    "two regions": lambda x: [work(x)[x.open & side] for side in (x.staff > 2, x.staff <= 2)],
    "beside totals": lambda x: [ak.sum(work(x)[x.open]), ak.sum(x.staff), ak.sum(x.open)],
    "after a trigger": after_a_trigger,
}
LEFT_ALONE = {
    "already first": lambda x: work(x[x.open]),
    "either of two cuts": lambda x: work(x)[x.open | (work(x) > 30)],
    "also wanted whole": lambda x: [work(x)[x.open], work(x)],
    "uses row numbers": lambda x: (work(x) + ak.local_index(x, axis=0))[x.open],
    "cut reads by position": lambda x: work(x)[ak.fill_none(ak.firsts(x.price) > 9, True)],
}


@pytest.mark.parametrize("name", [*LATE_CUTS, *LEFT_ALONE])
def test_a_late_cut_moves_first_only_where_that_is_safe_and_pays(name):
    analysis = (LATE_CUTS | LEFT_ALONE)[name]
    lazy = analysis(partitioned(SHOP, 25))
    assert is_cut_first(lazy) == (name in LATE_CUTS)
    assert_same(computed(lazy, "always"), analysis(SHOP))


def test_histograms_are_the_same_on_every_backend(backend):
    def filled(module, values):
        axes = module.Hist.new.StrCat([], growth=True).Reg(10, 0, 200)
        return axes.Weight().fill("open", values, weight=values / 2)

    x = partitioned(SHOP)
    lazy = [filled(sr.hist, work(x)[x.open]), filled(sr.hist, ak.mask(work(x), x.open))]
    assert is_cut_first(lazy)
    with dask.config.set({"serrate.compile": "always"}):
        results = sr.compute(*lazy, backend=backend, scheduler="sync")
    expected = filled(hist, work(SHOP)[SHOP.open])
    for result in results:
        np.testing.assert_allclose(result.values(flow=True), expected.values(flow=True))
        np.testing.assert_allclose(result.variances(flow=True), expected.variances(flow=True))


@pytest.mark.usefixtures("every_cut_first")
def test_outputs_that_become_one_are_each_counted_once(backend):
    def analysis(x):
        values, staffed = ak.sum(x.price, axis=1), x.staff > 1
        selections = [values[x.open & staffed], values[x.open][staffed[x.open]]]
        return [*selections, *map(ak.sum, selections)]

    lazy = analysis(partitioned(SHOP, 25))
    assert is_cut_first(lazy)
    assert_same(computed(lazy, "always", backend), analysis(SHOP))


def test_an_error_in_a_rejected_row_is_still_raised():
    def analysis(x):
        return (work(x) + x.price[:, 0])[ak.num(x.price) > 0]

    with pytest.raises(IndexError):
        analysis(SHOP)
    lazy = analysis(partitioned(SHOP))
    assert is_cut_first(lazy)
    with pytest.raises(IndexError, match="out of range for a list of length 0"):
        computed(lazy, "always")


@pytest.mark.usefixtures("every_cut_first")
def test_a_mask_in_sorted_order_is_no_cut_on_rows():
    lazy = np.unique(partitioned(SHOP, 25).staff)
    assert not is_cut_first(lazy)
    assert computed(lazy, "always").tolist() == np.unique(SHOP.staff.to_numpy()).tolist()


@pytest.mark.usefixtures("every_cut_first")
def test_the_unseen_items_of_missing_lists_stay_in_step_with_their_counts():
    def analysis(table):
        x = ak.local_index(table.x[table.keep], 3)
        x = ak.unflatten(ak.flatten(x), ak.num(x))
        return x[x > 0]

    lists = ak.Array([None, [[None], [[], [1, 2], None]], [[[3, 4], [5]], [[]]]])
    lists = ak.enforce_type(lists, "option[2 * var * option[var * int64]]")
    table = partitioned(ak.zip({"x": lists, "keep": [True, True, False]}, depth_limit=1))
    assert computed(analysis(table), "always").to_list() == [None, [[None], [[], [1], None]]]


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("find", [ak.argsort, lambda x: ak.argmin(x, axis=1, keepdims=True)])
def test_only_the_lists_own_positions_go_unchecked(find, shift):
    x = partitioned(SHOP).price
    lazy = x[:, shift:][find(x)] if shift else x[find(x)]
    (stage,) = make_plan(outputs_in([lazy]))[0].stages
    assert bool(prove_positions(stage.program).select("check")) == bool(shift)
    if shift:
        with pytest.raises(IndexError):
            computed(lazy, "always")
    else:
        assert_same(computed(lazy, "always"), SHOP.price[find(SHOP.price)])


NAMES = ak.Array([["ab", "c", "Dd e", "", None][k % 5] for k in range(ROWS)])
WITH_STRINGS = {
    "length": lambda x: (work(x) + ak.fill_none(ak.str.length(x.name), 0))[x.open],
    "strings": lambda x: ak.zip([ak.str.upper(x.name), work(x)])[x.open],
    "split": lambda x: ak.zip([ak.sort(ak.str.split_whitespace(x.name)), work(x)], 1)[x.open],
    "cut": lambda x: work(x)[x.open & ak.fill_none(ak.str.starts_with(x.name, "a"), True)],
}


@pytest.mark.usefixtures("every_cut_first")
@pytest.mark.parametrize("name", WITH_STRINGS)
def test_string_functions_do_not_stop_a_cut_from_coming_first(name):
    shop = ak.with_field(SHOP, NAMES, "name")
    lazy = WITH_STRINGS[name](partitioned(shop, 25))
    assert is_cut_first(lazy)
    assert computed(lazy, "always").to_list() == computed(lazy, "never").to_list()
    assert_same_values(computed(lazy, "always"), WITH_STRINGS[name](shop))


@pytest.mark.usefixtures("every_cut_first")
def test_text_that_is_no_number_raises_in_a_rejected_row():
    x = partitioned(ak.with_field(SHOP, ["1" if x else "one" for x in SHOP.open], "name"), 25)
    with pytest.raises(ValueError, match="one"):
        computed((work(x) + sr.strings_astype(x.name, float))[x.open], "always")


def with_a_check_on_costly_items(x, refused):
    """The check needs all the work, since that selects the items that it tests."""
    chosen = x.price[x.price + work(x) > 20]
    chosen = chosen[chosen < 45]
    return sr.sum(sr.require(chosen, chosen != refused, "the price {} is refused", chosen), axis=1)


@pytest.mark.parametrize("refused", [0.5, 47.0])
def test_a_check_on_selected_items_does_not_stop_a_cut(refused):
    # No row has the first price. Rejected rows have the second, but not among the selected items.
    assert ak.any(SHOP.price[~SHOP.open] == refused) == (refused == 47)
    x = partitioned(SHOP, 25)
    lazy = with_a_check_on_costly_items(x, refused)[x.open]
    assert is_cut_first(lazy)
    prices = SHOP.price[(SHOP.price + work(SHOP) > 20) & (SHOP.price < 45)]
    assert_same(computed(lazy, "always"), ak.sum(prices, axis=1)[SHOP.open])


def test_a_selected_item_of_a_rejected_row_still_fails_its_check():
    shop = ak.with_field(SHOP, ak.where(SHOP.open | (SHOP.price != 30), SHOP.price, 30.5), "price")
    x = partitioned(shop)
    lazy = with_a_check_on_costly_items(x, 30.5)[x.open]
    assert is_cut_first(lazy)
    with pytest.raises(ValueError, match=r"the price 30\.5 is refused"):
        computed(lazy, "always")


@pytest.mark.parametrize("least", [0, 1])
def test_a_check_behind_the_cut_is_made_on_the_passing_rows(least):
    x = partitioned(SHOP)
    lazy = x.price[x.open & (work(x) >= 0) & (ak.num(x.price) >= least)][:, 0]
    assert is_cut_first(lazy)
    if least:
        assert_same(computed(lazy, "always"), SHOP.price[SHOP.open & (ak.num(SHOP.price) > 0), 0])
    else:
        with pytest.raises(IndexError):
            computed(lazy, "always")
