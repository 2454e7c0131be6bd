"""Selections, weights and luminosity masks, against coffea's."""

import json
from pathlib import Path

import awkward as ak
import dask
import hist
import numpy as np
import pytest
from coffea import analysis_tools, lumi_tools

import serrate as sr
from tests.io.sources import public
from tests.oracle import computed, partitioned

ROWS = 60
RNG = np.random.default_rng(0)
COLUMNS = ak.Array({name: RNG.uniform(0.5, 1.5, ROWS) for name in "abcuvw"})
COLUMNS["zeros"] = ak.where(COLUMNS.a > 1.3, 0.0, COLUMNS.b)
GOLDEN = "corrections/Cert_294927-306462_13TeV_EOY2017ReReco_Collisions17_JSON.txt"


def booked(tools, events, size):
    selection, weights = tools.PackedSelection(), tools.Weights(size, storeIndividual=True)
    selection.add_multiple({"a": events.a > 0.7, "b": ak.mask(events.b > 0.8, events.u > 0.6)})
    selection.add("c", ak.mask(events.c > 1, events.v > 0.9), fill_value=True)
    # coffea writes into the variations that it is given, so each is a new array.
    weights.add("plain", ak.mask(events.u, events.a > 0.6))
    weights.add("both", events.zeros, events.v * 1, events.w * 1)
    weights.add("up", events.v, events.c * 1)
    weights.add("shifted", events.w, events.a / 9, events.b / 9, shift=True)
    weights.add_multivariation(
        "tag", events.c, ["x", "y"], [events.a * 1, events.b * 1], [events.u * 1, None]
    )
    return selection, weights


@pytest.fixture(params=["eager", "lazy"])
def both(request):
    events = sr.from_awkward(COLUMNS) if request.param == "eager" else partitioned(COLUMNS, 25)
    return (*booked(sr.physics, events, None), events), (
        *booked(analysis_tools, COLUMNS, ROWS),
        COLUMNS,
    )


def assert_match(both, function):
    actual, expected = computed(function(*both[0]), "never"), function(*both[1])
    for one, other in zip(actual, expected, strict=True):
        if hasattr(other, "axes"):
            assert one.axes == other.axes
            one, other = (
                np.stack([h.values(), h.variances()])
                if h.storage_type.__name__ == "Weight"
                else h.values()
                for h in (one, other)
            )
        np.testing.assert_allclose(np.asarray(one, float), np.asarray(other, float), rtol=1e-6)


def test_combinations_of_cuts(both):
    assert both[0][0].names == ["a", "b", "c"]
    assert_match(
        both,
        lambda s, *_: [
            s.all(),
            s.all("b"),
            s.any("a", "c"),
            s.any(),
            s.allfalse("a", "b"),
            s.require(a=True, c=False),
            s.require(),
        ],
    )


def test_weights_and_their_variations(both):
    variations = sorted(both[1][1].variations)
    assert sorted(both[0][1].variations) == variations
    assert_match(both, lambda _, w, e: [w.weight(name) for name in [None, *variations]])
    assert_match(
        both,
        lambda _, w, e: [
            w.partial_weight(["up", "tag", "absent"], modifier="tag_yDown"),
            w.partial_weight(exclude=["both"]),
        ],
    )
    fields = ("sumw", "sumw2", "minw", "maxw", "n")
    assert_match(both, lambda _, w, e: [getattr(w.weightStatistics["plain"], x) for x in fields])


@pytest.mark.parametrize("study", ["cutflow", "nminusone"])
@pytest.mark.parametrize("weighted", [False, True])
def test_yields(both, study, weighted):
    def made(selection, weights, events):
        common = np.asarray(events.w > 0.7) if isinstance(events, ak.Array) else events.w > 0.7
        options = {"weights": weights, "weightsmodifier": "upDown", "commonmask": common}
        return getattr(selection, study)("c", "a", "b", **(options if weighted else {}))

    def numbers(*given):
        lists = [x for x in made(*given).result()[1:] if isinstance(x, list)]
        return [x for each in lists for x in each]

    def histograms(*given):
        category = {"axis": sr.hist.axis.Regular(2, 0.5, 1.5, name="u"), "values": given[2].u}
        return made(*given).yieldhist(scale=2.0, categorical=category)[:-2]

    actual, expected = (made(*given).result() for given in both)
    assert (actual._fields, actual.labels) == (expected._fields, expected.labels)
    assert_match(both, numbers)
    assert_match(both, histograms)
    assert_match(both, lambda *given: made(*given).yieldhist(weighted=False)[:-1])


def test_a_cutflow_prints_its_yields(capsys):
    selection = sr.physics.PackedSelection()
    selection.add_multiple({"a": [True, False, True, True], "b": [True, True, False, False]})
    selection.cutflow("a", "b").print()
    assert capsys.readouterr().out.splitlines()[-1].split() == ["b", "2", "50.0%", "1", "25.0%"]


def test_a_combination_reads_only_its_own_cuts():
    events = sr.from_root(public("root/nano_dy.root"), schema="nanoaod")
    selection = sr.physics.PackedSelection()
    selection.add_multiple({f"met {k}": events.MET.pt > k for k in range(100)})
    selection.add("trigger", events.HLT.IsoMu24)
    assert sr.necessary_columns(selection.all("met 99")) == {"MET.pt"}


def test_scalar_weights_stretch_over_the_events():
    weights, sized = sr.physics.Weights(None), sr.physics.Weights(2)
    weights.add("rate", 2, weightUp=3)
    assert (weights.weight(), weights.weight("rateUp")) == (2, 3)
    weights.add("each", partitioned(ak.Array([1.0, 4.0]), 1))
    assert computed(weights.partial_weight(["rate"])).to_list() == [2, 2]
    statistics = computed(weights.weightStatistics)
    assert (statistics["rate"] + statistics["each"]).sumw == 9
    assert sized.weight().to_list() == [1, 1]


@pytest.mark.parametrize(
    ("misuse", "kind", "message"),
    [
        (lambda s, w: s.add("a", [True] * ROWS), ValueError, "already a cut"),
        (lambda s, w: s.add("n", COLUMNS.a), ValueError, "must be booleans"),
        (lambda s, w: s.add("n", [[True]]), ValueError, "one value for each event"),
        (lambda s, w: s.add("n", [True]), ValueError, "1 values, but there are 60"),
        (lambda s, w: s.all("d"), ValueError, "no cut named 'd'"),
        (lambda s, w: w.add("up", 1.0), ValueError, "already a weight"),
        (lambda s, w: w.add("scaleUp", 1.0), ValueError, "named like a variation"),
        (lambda s, w: w.add("tag_x", 1.0, 2.0), ValueError, "already a variation"),
        (lambda s, w: w.add("n", "1"), TypeError, "of type string"),
        (lambda s, w: w.weight("plainUp"), KeyError, "no variation 'plainUp'"),
        (lambda s, w: w.partial_weight(["up"], modifier="bothUp"), ValueError, "leaves out"),
    ],
)
def test_misuse_is_named(misuse, kind, message):
    with pytest.raises(kind, match=message):
        misuse(*booked(sr.physics, sr.from_awkward(COLUMNS), ROWS))


def test_the_golden_file_matches_at_every_edge():
    path = Path(public(GOLDEN))
    edges = [
        (int(run) + other, end + step)
        for run, ranges in json.loads(path.read_text()).items()
        for pair in ranges
        for end in pair
        for step in (-1, 0, 1)
        for other in (0, 1)
    ]
    runs, blocks = np.array(edges, np.uint32).T.copy()
    events = partitioned(ak.Array({"run": runs, "block": blocks}), 100)
    good = sr.physics.LumiMask(path)(events.run, events.block)
    assert "opaque" not in str(sr.explain(good))
    assert (
        computed(good, "always").to_list() == lumi_tools.LumiMask(str(path))(runs, blocks).tolist()
    )


def test_a_file_from_another_editor_with_overlaps_is_read(tmp_path):
    (tmp_path / "a.json").write_bytes(b'\xef\xbb\xbf{"7": [[4, 5], [1, 4]],\r\n"7": [[8, 8]]}\r\n')
    mask = sr.physics.LumiMask(tmp_path / "a.json")
    assert [k for k in range(10) if mask([7], [k])[0]] == [1, 2, 3, 4, 5, 8]
    assert mask([6, 8], [2**31 + 1, 1 - 2**31]).to_list() == [False, False]
    assert mask(7, 8)
    (tmp_path / "b.json").write_text("{}")
    assert sr.physics.LumiMask(tmp_path / "b.json")([7], [1]).to_list() == [False]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{"1": [[1, 2]],\n"2": [[1, }', "line 2 column 11"),
        ("[]", "top level"),
        ('{"run": []}', "'run' is not a run"),
        ('{"5": 3}', "run 5 does not have"),
        ('{"5": [[1, 2], [4, 3]]}', "range 1 of run 5"),
        ('{"5": [[1.5, 2]]}', "range 0 of run 5"),
    ],
)
def test_a_malformed_file_is_named_with_the_place(tmp_path, text, place):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=rf"bad\.json .*{place}"):
        sr.physics.LumiMask(tmp_path / "bad.json")


@pytest.mark.parametrize("study", ["cutflow", "nminusone"])
@pytest.mark.parametrize(("is_lazy", "is_plain"), [(False, True), (True, False)])
def test_plotted_variables_match_coffea(study, is_lazy, is_plain):
    def plots(tools, events, size):
        selection, weights = booked(tools, events, size)
        options, more = {}, {"edges": [None, [0.5, 0.7, 1.5]]}
        if not is_plain:
            options = {"weights": weights, "weightsmodifier": "upUp", "commonmask": events.w > 0.6}
            axis = hist.axis.IntCategory([0, 1], name="high")
            values = ak.values_astype(events.v > 1, int)
            more |= {"scale": 2.0, "categorical": {"axis": axis, "values": values, "labels": "ab"}}
        if is_lazy:
            more |= {"bins": [5, None], "start": [0.6, None], "stop": [1.4, None]}
        lists = ak.concatenate([events.u[:, None], events.v[:, None]], axis=1)
        lists = ak.from_regular(lists)
        named = {"all": lists, "some": lists[lists > 0.9]}
        return getattr(selection, study)("a", "b", "c", **options).plot_vars(named, **more)

    events = partitioned(COLUMNS) if is_lazy else sr.from_awkward(COLUMNS)
    actual, expected = plots(sr.physics, events, None), plots(analysis_tools, COLUMNS, ROWS)
    groups = 2 if study == "cutflow" else 1
    assert actual[groups:] == expected[groups:]
    for mine, theirs in zip(sr.compute(*actual[:groups]), expected[:groups], strict=True):
        for one, other in zip(mine, theirs, strict=True):
            assert (one.axes, one.storage_type) == (other.axes, other.storage_type)
            np.testing.assert_allclose(one.values(flow=True), other.values(flow=True))
            if not is_plain:
                np.testing.assert_allclose(one.variances(), other.variances())


def test_plotting_one_value_an_event_and_what_cannot_be_plotted():
    selection = sr.physics.PackedSelection()
    selection.add("cut", [True, False, True, True])
    cutflow = selection.cutflow("cut")
    (alone,), _, _ = cutflow.plot_vars({"x": [1e12, 2e12, None, np.nan]}, bins=[2])
    assert sr.compute(alone)[0].values().tolist() == [[1, 1], [1, 0]]
    with pytest.raises(ValueError, match="range of 'x' is not known"):
        cutflow.plot_vars({"x": partitioned(ak.Array([1.0, 2, 3, 4]))})
    with pytest.raises(ValueError, match="'x' has 2 values, but there are 4 events"):
        cutflow.plot_vars({"x": [1, 2]})
    with pytest.raises(ValueError, match="another length"):
        cutflow.plot_vars({"x": [1, 2, 3, 4]}, bins=[3, 4])


BLOCKS = ak.Array({"run": RNG.integers(7, 10, ROWS), "block": RNG.integers(1, 9, ROWS)})


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_lumi_list_has_each_block_once(is_lazy):
    rows = partitioned(BLOCKS) if is_lazy else sr.from_awkward(BLOCKS)
    expected = lumi_tools.LumiList(BLOCKS.run.to_numpy(), BLOCKS.block.to_numpy()).array.tolist()
    total = sr.physics.LumiList()
    for part in (rows[rows.block < 6], rows[rows.block > 3], rows[rows.block > 99]):
        total += sr.physics.LumiList(part.run, part.block)
    for seen in (sr.physics.LumiList(rows.run, rows.block), total):
        assert sr.compute(seen)[0].array.tolist() == expected
        assert dask.compute(seen)[0].array.tolist() == expected
        assert sr.compute(seen.array)[0].tolist() == expected
    total.clear()
    assert total.array.shape == (0, 2)


def test_lumi_lists_merge_across_datasets(tmp_path):
    fileset = {}
    for name, rows in {"early": BLOCKS[:40], "late": BLOCKS[20:]}.items():
        fileset[name] = [str(tmp_path / f"{name}.parquet")]
        ak.to_parquet(rows, fileset[name][0], extensionarray=False)
    result = sr.run(lambda rows: {"seen": sr.physics.LumiList(rows.run, rows.block)}, fileset)
    expected = sorted({(row.run, row.block) for row in BLOCKS})
    assert list(map(tuple, result.merged()["seen"].array.tolist())) == expected


def test_a_lumi_list_skips_none_and_refuses_what_is_no_block():
    assert sr.physics.LumiList([3, None], [1, 2]).array.tolist() == [[3, 1]]
    assert sr.physics.LumiList(3, 1).array.tolist() == [[3, 1]]
    with pytest.raises(ValueError, match="not between 0 and"):
        sr.physics.LumiList([3], [-1])
    with pytest.raises(TypeError, match="must be integers"):
        sr.physics.LumiList([3.5], [1])
    with pytest.raises(ValueError, match="both runs and blocks"):
        sr.physics.LumiList([3])
