"""`merged()` gives what one run over all the rows would, or names the output that it cannot."""

import dataclasses
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr

X = {"a": [1.0, 2.0, 3.0], "none": [], "b": [10.0, -20.0, 7.0, 40.0]}
XSEC = {"a": 2.0, "none": 3.0, "b": 5.0}
ALL = np.array(X["a"] + X["b"])


def fileset_of(folder, types=("f8", "f8", "f8")):
    fileset = {}
    for (name, x), dtype in zip(X.items(), types, strict=True):
        lists = pa.array([[v] * (1 + (v > 5)) for v in x], pa.list_(pa.float64()))
        pairs = pa.array([[v, 1.0] for v in x], pa.list_(pa.float64(), 2))
        table = pa.table({"x": np.array(x, dtype), "lists": lists, "pairs": pairs})
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=2)
        metadata = {"xsec": XSEC[name], "lumi": 4.0}
        fileset[name] = {"files": [str(folder / f"{name}.parquet")], "metadata": metadata}
    return fileset


@pytest.fixture
def run(tmp_path):
    def run(analysis, *types, **options):
        options = {"scheduler": "sync", "rows_per_partition": 2} | options
        return sr.run(analysis, fileset_of(tmp_path, *types), **options)

    return run


def reductions(e):
    bins = sr.hist.Hist.new.Reg(2, -50, 50).Double().fill(e.x).values()
    return {
        "max": (sr.max(e.x), sr.min(e.x), sr.ptp(e.x), sr.max(e.x[e.x > 5])),
        "truth": (sr.any(e.x > 30), sr.all(e.x > 0), sr.any(e.x > 2), sr.all(e.x < 99)),
        "moments": (sr.mean(e.x), sr.std(e.x), sr.mean(e.x, weight=e.x**2), sr.prod(e.x)),
        "formulas": (sr.sum(e.x > 2) / sr.count(e.x), np.sqrt(sr.sum(e.x**2)), sr.sum(e.x) + 1),
        "bins": (bins[1], sr.max(bins / sr.sum(bins))),
        "chained": (sr.max(sr.concatenate([e.x, -3 * e.x])),),
    }


EXPECTED = {
    "max": (40, -20, 60, 40),
    "truth": (True, False, True, True),
    "moments": (ALL.mean(), ALL.std(), np.average(ALL, weights=ALL**2), ALL.prod()),
    "formulas": ((ALL > 2).mean(), np.sqrt((ALL**2).sum()), ALL.sum() + 1),
    "bins": (6, 6 / 7),
    "chained": (60,),
}


def assert_expected(merged):
    for name, values in EXPECTED.items():
        assert [float(x) for x in merged[name]] == pytest.approx([float(x) for x in values]), name


def test_reductions_are_those_of_all_rows(tmp_path):
    fileset = fileset_of(tmp_path)
    for reused in (False, True):
        result = sr.run(reductions, fileset, checkpoint=tmp_path / "saved", rows_per_partition=2)
        assert bool(result.report.reused) == reused
        assert_expected(result.merged())
    assert_expected(pickle.loads(pickle.dumps(result)).merged())
    assert result.outputs["a"]["moments"][0] == 2


def test_datasets_that_store_a_column_in_different_precisions_merge(run):
    result = run(lambda e: (sr.max(e.x), sr.mean(e.x), sr.any(e.x < 0)), ("f4", "f4", "f8"))
    assert result.report.traces == 2
    assert result.merged() == pytest.approx((40, ALL.mean(), True))


def test_reductions_of_columns_merge_column_by_column(run):
    merged = run(lambda e: [f(e.lists, axis=0) for f in (sr.sum, sr.max, sr.mean)]).merged()
    assert [x.to_list() for x in merged] == [[43, 57], [40, 40], [43 / 7, 19]]


@pytest.mark.parametrize("source", ["parameters", "metadata"])
def test_sums_and_weights_take_each_datasets_own_factor(run, source):
    def analysis(e):
        xsec = getattr(e, source)["xsec"]
        return (
            sr.sum(e.x) * xsec / 2,
            (sr.num(e, axis=0) - sr.sum(e.x > 2)) * xsec,
            sr.sum(e.x * xsec) / sr.count(e.x),
            sr.mean(e.x) * getattr(e, source)["lumi"],
            sr.sum(e.pairs, axis=0) * xsec,
        )

    *numbers, columns = run(analysis).merged()
    weighted = 2 * 6 + 5 * 37
    assert numbers == pytest.approx([weighted / 2, 2 * 2 + 5 * 1, weighted / 7, ALL.mean() * 4])
    assert columns.to_list() == [weighted, 2 * 3 + 5 * 4]


def test_weights_that_each_dataset_normalises_add_up(run):
    def analysis(e):
        weight = e.x * e.parameters["xsec"] / sr.sum(e.x)
        return sr.sum(weight), sr.hist.Hist.new.Reg(1, -99, 99).Double().fill(e.x, weight=weight)

    total, histogram = run(analysis).merged()
    assert (total, histogram.sum()) == pytest.approx((7, 7))


@dataclasses.dataclass
class Summary:
    rows: object
    largest: object
    files: int = 1
    is_checked: bool = True


def test_rows_and_plain_values_merge_beside_reductions(run):
    merged = run(lambda e: Summary(e.x[e.x > 2], sr.max(e.x))).merged()
    assert (merged.rows.to_list(), merged.largest) == ([3, 10, 7, 40], 40)
    assert (merged.files, merged.is_checked) == (3, True)


def test_labels_stay_as_they_are_and_paths_are_joined(run, tmp_path):
    def analysis(e):
        selection = sr.physics.PackedSelection()
        selection.add("large", e.x > 2)
        return selection.cutflow("large").result(), sr.to_parquet(e.x, tmp_path / "out")

    cutflow, paths = run(analysis).merged()
    assert (cutflow.labels, cutflow.nevcutflow) == (["initial", "large"], [7, 4])
    assert sr.from_parquet(paths).compute().to_list() == ALL.tolist()


def test_a_record_of_sums_merges(run):
    def analysis(e):
        vectors = sr.zip({"x": e.x, "y": 2 * e.x}, with_name="Vector2D")
        return sr.sum(vectors, axis=0), sr.zip({"sum": sr.sum(e.x), "rows": sr.count(e.x)})

    assert [x.to_list() for x in run(analysis).merged()] == [
        {"x": 43, "y": 86},
        {"sum": 43, "rows": 7},
    ]


class Accumulator:
    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return Accumulator(self.value + other.value)


def test_an_object_of_sums_merges_by_its_own_addition(run):
    assert run(lambda e: Accumulator(sr.sum(e.x))).merged().value == ALL.sum()


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (lambda e: sr.mean(e.x) * e.parameters["xsec"], "a parameter that differs"),
        (lambda e: sr.sum(e.x) * e.parameters["xsec"] / sr.count(e.x), "a parameter that differs"),
        (lambda e: sr.mean(e.x) * e.metadata["xsec"], "different formulas"),
        (lambda e: (sr.max if e.metadata["xsec"] > 2 else sr.min)(e.x), "different formulas"),
        (lambda e: sr.max(e.x) if e.metadata["xsec"] > 2 else 0, "different formulas"),
        (lambda e: sr.mean((e.x - sr.mean(e.x)) ** 2), "depend on the other rows"),
        (lambda e: sr.argmax(e.x), "positions"),
        (lambda e: Accumulator(sr.mean(e.x)), "Accumulator might add a value in it that is no sum"),
        (lambda e: sr.sum(sr.sort(e.x)[:2]), "by their order"),
        (lambda e: np.unique(sr.drop_none(e.x)), "by their order"),
        (lambda e: sr.num(sr.group_by(e, e.x > 2)), "by their order"),
        (lambda e: e.metadata["xsec"] > 2, "different bool values"),
    ],
)
def test_an_output_with_no_value_for_all_rows_is_named(run, output, cause):
    result = run(lambda e: {"fine": sr.sum(e.x), "plots": [output(e)]})
    with pytest.raises(TypeError, match=rf"outputs\['plots'\]\[0\].*{cause}"):
        result.merged()
    for outputs in result.outputs.values():
        del outputs["plots"]
    assert result.merged() == {"fine": ALL.sum()}


def test_changes_to_the_outputs_are_followed_or_refused(run):
    result = run(lambda e: {"sum": sr.sum(e.x), "mean": sr.mean(e.x)})
    result.outputs["a"]["sum"] *= 10
    assert result.merged() == pytest.approx({"sum": 97, "mean": ALL.mean()})
    result.outputs["a"]["mean"] *= 10
    with pytest.raises(TypeError, match=r"'mean'.*replaced after the run"):
        result.merged()
    del result.outputs["a"]
    assert result.merged() == {"sum": 37, "mean": 37 / 4}


@pytest.mark.parametrize("output", [sr.median, lambda x: sr.quantile(x, [0.1, 0.5])])
def test_the_quantiles_of_partitions_are_not_merged(run, output):
    with pytest.raises(TypeError, match="quantiles of several partitions"):
        run(lambda e: {"middle": output(e.x)}, per_partition=True).merged()


def test_a_partition_can_use_its_own_median(run):
    def analysis(e):
        middle = sr.median(e.x)
        return {"above": sr.sum(e.x > middle), "middles": [float(middle)]}

    outputs = run(analysis, per_partition=True).outputs
    assert outputs["b"] == {"above": 2, "middles": [-5, 23.5]}


def test_a_partition_cannot_look_keys_up_in_a_lazy_table(run):
    table = sr.from_awkward(ALL, 2)
    with pytest.raises(TypeError, match="Compute that array before the run"):
        run(lambda e: sr.sum(sr.join(e.x, table, on=table)), per_partition=True)
