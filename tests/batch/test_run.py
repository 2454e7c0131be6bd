import collections
import json
import os

import hist
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from tests.batch.files import ROWS, analyse, bits, values, write


def run(analysis, fileset, **options):
    return sr.run(analysis, fileset, scheduler="sync", **options)


@pytest.fixture
def fileset(tmp_path):
    return {
        name: {"files": [write(tmp_path, k)], "metadata": {"xsec": xsec, "is_mc": k > 0}}
        for k, (name, xsec) in enumerate({"data": 1, "ttbar": 2.5, "zé": 4.0}.items())
    }


def test_outputs_are_those_of_computing_each_dataset_alone(tmp_path):
    fileset = {"a": [write(tmp_path, 0), write(tmp_path, 1)], "b": [write(tmp_path, 2)]}
    result = run(analyse, fileset, rows_per_partition=20, backend="numpy")
    for name, paths in fileset.items():
        (alone,) = sr.compute(analyse(sr.from_parquet(paths, rows_per_partition=20)))
        assert bits(result.outputs[name]) == bits(alone)
    assert (result.report.rows, result.report.partitions) == ({"a": 80, "b": 40}, 6)
    reason = "the backend= argument"
    assert result.report.backends == {"numpy": {"partitions": 6, "rows": 120, "reason": reason}}
    merged, every = result.merged(), np.concatenate([values(k) for k in range(3)])
    assert merged["x"].to_list() == every.tolist()
    assert merged["sum"] == pytest.approx(every.sum())
    assert merged["h"].sum(flow=True).value == pytest.approx((every**2).sum())
    assert bits(result.outputs["b"]) == bits(alone)


@pytest.mark.parametrize("mode", ["never", "always"])
def test_parameters_label_and_weigh_each_dataset_from_one_trace(fileset, mode):
    import dask

    def book(builder):
        return builder.StrCat([], growth=True).Reg(4, -2, 2).Weight()

    def analysis(events):
        events["z"] = events.x
        kept = events[events.y > 0.1]
        name, xsec = kept.parameters["dataset"], kept.parameters["xsec"]
        nothing = book(sr.hist.Hist.new).fill(name, kept.z[kept.z > 99])
        return book(sr.hist.Hist.new).fill(name, kept.z, weight=xsec), nothing, name

    with dask.config.set({"serrate.compile": mode}):
        result = run(analysis, fileset)
    assert result.report.traces == 1
    total = book(hist.Hist.new)
    for k, (name, dataset) in enumerate(fileset.items()):
        x = values(k)[values(k) ** 2 > 0.1]
        expected = book(hist.Hist.new).fill(name, x, weight=dataset["metadata"]["xsec"])
        total += expected
        assert result.outputs[name] == (expected, book(hist.Hist.new), name)
    assert run(lambda events: analysis(events)[0], fileset).merged() == total


@pytest.mark.parametrize(
    ("read", "traces"),
    [
        (lambda metadata: metadata["is_mc"], 2),
        (lambda metadata: metadata.get("year", 5), 1),
        (lambda metadata: metadata["dataset"], 3),
        (lambda metadata: {**metadata}["xsec"], 3),
        (lambda metadata: json.dumps(metadata), 3),
        (lambda metadata: metadata, 3),
    ],
)
def test_datasets_share_a_trace_only_if_they_agree_on_the_metadata_read(fileset, read, traces):
    result = run(lambda events: read(events.metadata), fileset)
    assert result.report.traces == traces
    for name, dataset in fileset.items():
        assert result.outputs[name] == read({"dataset": name, **dataset["metadata"]})


def test_metadata_that_a_function_reads_on_the_worker_is_each_datasets_own(fileset):
    def analysis(events):
        metadata = events.metadata
        return sr.map_items(lambda x: x * 0 + metadata["xsec"], events.x, dtype="float64")

    assert [x[0] for x in run(analysis, fileset).outputs.values()] == [1, 2.5, 4]


def test_columns_named_like_the_attributes_stay_reachable(tmp_path):
    path = write(tmp_path, 0, metadata=[7] * ROWS, fit=[{"parameters": 3}] * ROWS)

    def analysis(events):
        return events.metadata["dataset"], sr.sum(events["metadata"]), sr.sum(events.fit.parameters)

    assert run(analysis, {"a": [path]}).outputs["a"] == ("a", 7 * ROWS, 3 * ROWS)


@pytest.mark.parametrize(
    "analysis",
    [
        lambda events: sr.sum(events[events.y > 1].x),
        lambda events: hasattr(events, "extra"),
        lambda events: sr.fields(events),
        lambda events: events[events.x > events.y],
        lambda events: sr.array_equal(events, events[["x", "y"]]),
        lambda events: sr.without_field(events, "x"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_each_type_of_rows_has_a_trace_of_its_own(tmp_path, analysis, order):
    paths = [write(tmp_path, 0), write(tmp_path, 1, extra=[1.0] * ROWS)][::order]
    result = run(analysis, {path: [path] for path in paths})
    assert result.report.traces == 2
    for path in paths:
        (expected,), found = sr.compute(analysis(sr.from_parquet(path))), result.outputs[path]
        assert sr.to_list(found) == sr.to_list(expected)


def test_an_absent_column_names_its_file_unless_it_has_a_default(tmp_path):
    fileset = {"a": [write(tmp_path, 0, flag=[True] * ROWS)], "b": [write(tmp_path, 1)]}
    with pytest.raises(AttributeError, match=r"(?s)flag.*'b'.*1\.parquet"):
        run(lambda events: sr.sum(events.flag), fileset, on_bad_file="skip")
    result = run(lambda events: sr.sum(events.flag), fileset, defaults={"flag": False})
    assert result.outputs == {"a": ROWS, "b": 0}


def test_each_trace_gets_a_fresh_processor_and_each_dataset_its_own_outputs(fileset):
    class Processor:
        def __init__(self):
            self.histogram = sr.hist.Hist.new.Reg(1, -9, 9).Double()

        def process(self, events):
            events.metadata["is_mc"]
            return collections.defaultdict(list, h=self.histogram.fill(events.x), notes=[])

    result = run(Processor(), fileset)
    assert [each["h"].sum() for each in result.outputs.values()] == [ROWS] * 3
    result.outputs["ttbar"]["h"].reset()
    result.outputs["ttbar"]["notes"].append(1)
    assert (result.outputs["zé"]["h"].sum(), result.outputs["zé"]["notes"]) == (ROWS, [])


@pytest.mark.parametrize("use", [lambda x: x.compute(), lambda x: x.repartition(npartitions=2)])
def test_the_analysis_cannot_compute_or_recut_its_events(fileset, use):
    with pytest.raises(TypeError, match="cannot be computed, cut"):
        run(lambda events: use(events.x), fileset)


def test_provenance_follows_selections(tmp_path):
    paths = [write(tmp_path, k, lists=[[1.0, 2.0]] * ROWS) for k in range(2)]

    def analysis(events):
        events = events[events.x > 0]
        events["z"] = events.x
        return sr.provenance(events[events.y > 0.5]), sr.provenance(events.lists[events.y > 0.5])

    expected = [
        {"file": path, "entry": int(entry)}
        for k, path in enumerate(paths)
        for entry in np.flatnonzero((values(k) > 0) & (values(k) ** 2 > 0.5))
    ]
    found = run(analysis, {"a": paths}, rows_per_partition=10).outputs["a"]
    for each in [*found, *sr.compute(*analysis(sr.from_parquet(paths)))]:
        assert each.to_list() == expected
    with pytest.raises(TypeError, match="cannot tell which entries"):
        sr.provenance(sr.flatten(sr.from_parquet(paths).lists))


def test_steps_and_trial_limits_read_exactly_their_rows(tmp_path):
    paths = [write(tmp_path, k) for k in range(3)]
    every = np.concatenate([values(k) for k in range(3)]).tolist()

    def rows(files, **options):
        return (
            run(lambda events: events.x, {"a": {"files": files}}, **options).outputs["a"].tolist()
        )

    stepped = {paths[0]: {"object_path": None, "steps": [[3, 17], [17, 18], [35, 40]], "uuid": ""}}
    assert rows(stepped) == every[3:18] + every[35:40]
    assert rows(stepped, max_rows=16) == every[3:18] + every[35:36]
    assert rows(str(tmp_path / "*.parquet"), max_files=2) == every[:80]
    assert rows(paths, max_rows=53, rows_per_partition=20) == every[:53]
    with pytest.raises(OSError, match="has 40 rows"):
        rows({paths[0]: {"steps": [[0, 41]]}})


def test_the_suffix_picks_the_reader(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("T", {"MET_pt": "float64"}).extend({"MET_pt": np.array([1.0, 2.0])})
    (tmp_path / "b.jsonl").write_text('{"MET_pt": 4.5}\n')
    fileset = {
        "root": {"files": {tmp_path / "a.root": "T"}},
        "json": [tmp_path / "b.jsonl"],
        "parquet": [write(tmp_path, 0, MET_pt=[1.0] * ROWS)],
    }
    for reused in (0, 3):
        options = {"schema": "nanoaod", "checkpoint": tmp_path / "saved"}
        result = run(lambda events: sr.sum(events.MET.pt), fileset, **options)
        assert result.outputs == {"root": 3, "json": 4.5, "parquet": ROWS}
        assert result.report.reused == reused
    with pytest.raises(ValueError, match="no tree named 'Evnts'"):
        run(analyse, {"a": [tmp_path / "a.root"]}, tree="Evnts", on_bad_file="skip")


def test_each_dataset_writes_its_own_skim_and_resumes_it(tmp_path):
    fileset = {"../a": [write(tmp_path, 0)], "b": [write(tmp_path, 1)]}
    options = {"checkpoint": tmp_path / "saved", "rows_per_partition": 20}

    def analysis(events):
        return sr.to_parquet(events[sr.fill_none(events.x > 0, False)], tmp_path / "skims")

    first = run(analysis, fileset, **options)
    os.remove(first.outputs["b"][0])
    second = run(analysis, fileset, **options)
    assert (second.report.traces, second.report.reused, second.outputs) == (1, 3, first.outputs)
    for k, paths in enumerate(second.outputs.values()):
        assert {os.path.dirname(os.path.dirname(x)) for x in paths} == {str(tmp_path / "skims")}
        assert pq.read_table(paths)["x"].to_pylist() == values(k)[values(k) > 0].tolist()


def test_real_data_and_simulation_run_together(data_folder):
    paths = {name: data_folder / "root" / f"nano_{name}.root" for name in ("dimuon", "dy")}

    def analysis(events):
        events = events[sr.num(events.Muon) > 0]
        weight = events.genWeight if hasattr(events, "genWeight") else 1.0
        return sr.sum(events.Muon.pt[:, 0] * weight), sr.provenance(events).entry

    result = run(analysis, {name: [path] for name, path in paths.items()}, schema="nanoaod")
    for name, path in paths.items():
        tree = uproot.open(path)["Events"]
        entries = np.flatnonzero(tree["nMuon"].array(library="np"))
        weight = tree["genWeight"].array(library="np")[entries] if name == "dy" else 1.0
        expected = np.sum(tree["Muon_pt"].array()[entries, 0].to_numpy() * weight)
        assert result.outputs[name][0] == pytest.approx(expected, rel=1e-5)
        assert result.outputs[name][1].to_list() == entries.tolist()
