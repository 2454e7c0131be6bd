"""The sums of the ``Runs`` trees, and skims that carry them, in both ways of running."""

import os

import numpy as np
import pytest

import serrate as sr
from tests.io.writing import skims
from tests.io.writing.skims import joined

both_ways = pytest.mark.parametrize("per_partition", [False, True])


def normalised(events):
    return {"yield": sr.sum(events.genWeight / events.parameters["genEventSumw"])}


def run(analyse, fileset, **options):
    options = {"tree": "Events", "rows_per_partition": skims.BASKET, **options}
    return sr.run(analyse, fileset, **options)


def skimmer(folder):
    return lambda events: sr.to_root(events, folder, other_trees=True)


def assert_is_of(result, dataset, *seeds):
    total = sum(sum(skims.sumw(seed)) for seed in seeds)
    weights = sum(np.sum(skims.events(seed)["genWeight"]) for seed in seeds)
    assert result.report.sums[dataset]["genEventSumw"] == total
    assert result.report.rows[dataset] == skims.ROWS * len(seeds)
    assert float(result.outputs[dataset]["yield"]) == pytest.approx(weights / total)


@pytest.fixture
def paths(tmp_path):
    return [skims.write(tmp_path, seed) for seed in (1, 2, 3)]


@both_ways
def test_each_dataset_is_given_its_own_sums(paths, per_partition):
    sums = {
        "genEventSumw": "genEventSumw",
        "count": "genEventCount",
        "scales": lambda runs: runs.Scale * runs.genEventSumw,
    }
    result = run(
        normalised, {"a": paths[:2], "b": paths[2:]}, sums=sums, per_partition=per_partition
    )
    assert_is_of(result, "a", 1, 2)
    assert_is_of(result, "b", 3)
    assert result.report.sums["b"] == {"genEventSumw": 300.5, "count": 57, "scales": [300.5, 602]}
    assert per_partition or result.report.traces == 1


@both_ways
def test_the_sums_are_of_the_files_that_were_processed(paths, per_partition, tmp_path):
    skims.corrupt(paths[1], basket=1)
    os.truncate(cut_short := skims.write(tmp_path, 4), 500)
    fileset = {"a": [*paths[:2], cut_short], "b": paths[2:], "c": paths[1:2]}
    options = {"on_bad_file": "skip", "per_partition": per_partition, "checkpoint": tmp_path / "c"}
    with pytest.warns(RuntimeWarning, match="skipped all or part of 2 files"):
        result = run(normalised, fileset, sums="genEventSumw", **options)
    assert_is_of(result, "a", 1)
    assert_is_of(result, "b", 3)
    assert (result.report.rows["c"], result.report.sums["c"]) == (0, {"genEventSumw": 0})
    own = [x for x in result.report.failures if (x.dataset, x.file) == ("a", paths[1])]
    assert [(x.start, x.stop) for x in own] == [(10, 20), (None, None)]
    assert "the rest of it is left out too" in own[1].reason


def test_a_processor_has_the_sums_of_the_files_that_could_be_cut_into_chunks(paths):
    processor = pytest.importorskip("coffea.processor")
    import uproot

    class Counter(processor.ProcessorABC):
        def process(self, events):
            return {"yield": float(normalised(events)["yield"])}

        def postprocess(self, accumulator):
            pass

    with uproot.update(paths[1]) as file:
        del file["Events"]
    with pytest.warns(RuntimeWarning, match="skipped all or part of 1 file"):
        result = sr.run(
            Counter(), {"a": paths}, tree="Events", sums="genEventSumw", on_bad_file="skip"
        )
    assert_is_of(result, "a", 1, 3)


def test_a_trial_must_read_whole_files(paths):
    assert_is_of(run(normalised, {"a": paths}, sums="genEventSumw", max_files=1), "a", 1)
    with pytest.raises(ValueError, match="only 15 of the 30 rows"):
        run(normalised, {"a": paths}, sums="genEventSumw", max_rows=45)


def test_a_dataset_has_a_sum_in_all_of_its_files_or_in_none(paths, tmp_path):
    def has_sum(events):
        return "genEventSumw" in events.parameters

    data = skims.write(tmp_path, 4, runs=False)
    result = run(has_sum, {"mc": paths[:1], "data": [data]}, sums="genEventSumw")
    assert result.outputs == {"mc": True, "data": False}
    with pytest.raises(ValueError, match="only some files of the dataset 'a'"):
        run(has_sum, {"a": [paths[0], data]}, sums="genEventSumw")
    with pytest.warns(RuntimeWarning, match="no dataset has the sum 'sumw'"):
        run(has_sum, {"a": paths[:1]}, sums="sumw")


@pytest.mark.parametrize(
    ("sums", "fault"),
    [
        (True, "sums cannot be True"),
        ("Scale", "plain sum means nothing"),
        ({"x": lambda runs: sr.sum(runs.run)}, "a value for each row"),
        ({"dataset": "run"}, "both a sum and in the metadata"),
    ],
)
def test_sums_that_would_mislead_are_refused(paths, sums, fault):
    with pytest.raises((TypeError, ValueError), match=fault):
        run(normalised, {"a": paths[:1]}, sums=sums)


@both_ways
def test_a_skim_has_the_titles_and_the_runs_of_its_own_dataset(paths, per_partition, tmp_path):
    other = skims.write(tmp_path, 4, titles={"genWeight": "another generator's"})
    skims.corrupt(paths[1], basket=2)
    options = {"on_bad_file": "skip", "per_partition": per_partition}
    with pytest.warns(RuntimeWarning, match="skipped all or part of 1 file"):
        result = run(skimmer(tmp_path / "skim"), {"a": paths, "b": [other]}, **options)
    assert per_partition or result.report.traces == 1
    assert skims.titles_of(result.outputs["a"][-1]) == skims.titles_of(paths[0])
    assert skims.titles_of(result.outputs["b"][-1]) == skims.titles_of(other)
    assert joined(result.outputs["a"], "Runs", "run") == [1, 1, 3, 3]
    again = run(normalised, {"a": [str(tmp_path / "skim/a")]}, sums="genEventSumw")
    assert_is_of(again, "a", 1, 3)


@both_ways
def test_a_file_whose_runs_are_damaged_is_skipped_by_a_skim(paths, per_partition, tmp_path):
    skims.corrupt(paths[1], 0, "Runs", "run")
    options = {"on_bad_file": "skip", "per_partition": per_partition}
    with pytest.warns(RuntimeWarning, match="skipped all or part of 1 file"):
        result = run(skimmer(tmp_path / "skim"), {"a": paths[:2]}, **options)
    assert joined(result.outputs["a"], "Runs", "run") == [1, 1]
    assert result.report.rows["a"] == skims.ROWS


def test_some_parts_of_a_skim_do_not_pass_for_all(paths, tmp_path):
    first = run(skimmer(tmp_path / "first"), {"a": paths[:2]}).outputs["a"]
    events = sr.from_root(first, "Events")
    parts = sr.to_root(events, tmp_path / "second", other_trees=True, compute=True)
    assert_is_of(run(normalised, {"a": parts}, sums="genEventSumw"), "a", 1, 2)
    with pytest.raises(ValueError, match=r"cover only 66.7% of 2.root"):
        run(normalised, {"a": parts[:-1]}, sums="genEventSumw")
    with pytest.raises(ValueError, match="would count that file twice"):
        run(normalised, {"a": [*first, *parts]}, sums="genEventSumw")
    skims.corrupt(parts[-1], basket=0)
    with pytest.warns(RuntimeWarning, match="skipped all or part of 3 files"):
        result = run(normalised, {"a": parts}, sums="genEventSumw", on_bad_file="skip")
    assert_is_of(result, "a", 1)
