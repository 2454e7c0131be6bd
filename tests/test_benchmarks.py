"""The benchmarks notice wrong results and missed targets. Nothing here depends on a time."""

import json

import awkward as ak
import click
import hist
import numpy as np
import pytest
import uproot
from click.testing import CliRunner

import serrate as sr
from benchmarks import chart, measure, schemas, targets
from benchmarks.figures import Figure, Row, geometric_mean
from benchmarks.rows.checks import require_agreement
from benchmarks.workloads import catalogue, enlarged, orders, samples
from tests.io.sources import public


def test_the_orders_analyses_give_awkwards_histograms(tmp_path):
    customers, path = orders.make(3_000, seed=1), str(tmp_path / "customers.parquet")
    ak.to_parquet(customers, path, row_group_size=1_000, extensionarray=False)
    workload = "+".join(orders.QUERIES)
    expected = catalogue.contents(catalogue.histograms(workload, customers, hist.Hist))
    with measure.Engine("serrate", variables={"DASK_SERRATE__COMPILE": "always"}) as engine:
        actual = engine.run(workload, [path]).bins
    assert list(actual) == list(expected)
    for name, bins in expected.items():
        assert np.count_nonzero(bins) > 20
        np.testing.assert_allclose(actual[name], bins, rtol=1e-12, err_msg=name)


def test_a_batch_run_takes_copies_of_a_sample_for_distinct_files(tmp_path):
    result = sr.run(lambda events: sr.num(events, axis=0), {"all": samples.copies(tmp_path, 3, 10)})
    assert result.outputs["all"] == 30


def test_engines_take_turns_and_a_slow_one_is_not_repeated():
    order = []

    def contender(name, *seconds):
        runs = iter(seconds)

        def run():
            order.append(name)
            return measure.Run(*[next(runs)] * 2)

        return run

    contenders = {"a": contender("a", 3, 1, 2), "b": contender("b", 5, 4, 6)}
    best = measure.best(contenders | {"c": contender("c", 99)}, repeats=3)
    assert "".join(order) == "abcabab"
    assert {name: run.cpu for name, run in best.items()} == {"a": 1, "b": 4, "c": 99}


@pytest.mark.parametrize("actual", [{"x": [1e7 + 1, 4]}, {"x": [1e7, np.nan]}, {"y": [1e7, 5]}])
def test_different_results_stop_a_benchmark(actual):
    with pytest.raises(click.ClickException, match="the runs"):
        require_agreement("the runs", actual, {"x": [1e7, 5]})


def test_only_so_many_entries_may_change_bins():
    assert require_agreement("the runs", {"x": [8, 12]}, {"x": [10, 10]}, moved=2) == 2
    with pytest.raises(click.ClickException, match="differ on x"):
        require_agreement("the runs", {"x": [7, 13]}, {"x": [10, 10]}, moved=2)


def test_a_mean_of_figures_has_the_geometric_mean_of_their_ratios():
    figures = [Figure("", {"peer": 6, "Serrate": 3}), Figure("", {"peer": 4, "Serrate": 0.5})]
    assert geometric_mean(figures).ratio == pytest.approx(4)


def test_the_table_gives_verdicts_and_its_figures_make_a_chart(tmp_path, monkeypatch):
    figures = [
        Figure("fast", {"dask-awkward": 8, "Serrate": 2}, at_least=4, headline="First"),
        Figure("slow", {"Serrate": 2, "floor": 1}, at_most=1.5, headline="Second"),
        Figure("aside", {"one": 2, "two": 1}),
    ]
    monkeypatch.setitem(targets.ROWS, "orders", lambda repeats: Row("Title", figures))
    saved, picture = tmp_path / "figures.json", tmp_path / "chart.svg"
    result = CliRunner().invoke(targets.command, ["--row", "orders", "--json", str(saved)])
    lines = {words[0]: words for words in map(str.split, result.output.splitlines()) if words}
    assert lines["fast"][-4:] == ["4.00x", ">=", "4x", "met"]
    assert lines["slow"][-4:] == ["2.00x", "<=", "1.5x", "MISSED"]
    assert lines["aside"][-1] == "2.00x"
    assert "1 of the 2 targets" in result.output

    times = list(chart.relative_times(json.loads(saved.read_text())))
    assert times == [("First", "dask-awkward", 4), ("Second", "floor", 0.5)]
    assert CliRunner().invoke(chart.command, [str(saved), str(picture)]).exit_code == 0
    assert "Second" in picture.read_text()


def test_a_chart_of_another_file_says_how_to_get_figures(tmp_path):
    (other := tmp_path / "other.json").write_text("[]")
    result = CliRunner().invoke(chart.command, [str(other), str(tmp_path / "chart.svg")])
    assert result.exit_code == 1
    assert "targets --json" in result.stderr


def test_an_enlarged_copy_holds_the_events_that_were_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(enlarged, "CLUSTER_BYTES", 100_000)
    source, path = public("root/treemaker.root"), tmp_path / "enlarged.root"
    names = ["MET", "Jets_ID", "Jets.fCoordinates.fPt"]
    drawn = enlarged.enlarge(source, "PreSelection", path, names, 100)
    with uproot.open(source) as short, uproot.open(path) as long:
        assert long["PreSelection/MET"].num_baskets > 10
        expected = short["PreSelection"].arrays(names)[drawn]
        assert long["PreSelection"].arrays(names).to_list() == expected.to_list()
    assert sr.from_root(path, columns=names).compute()[names].to_list() == expected.to_list()


def test_the_schemas_benchmark_skips_without_its_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(schemas, "DATA", tmp_path)
    assert CliRunner().invoke(schemas.command).output.count("skipped") == len(schemas.SCHEMAS)
