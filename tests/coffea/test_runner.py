"""serrate.coffea.Runner, against coffea's own."""

import concurrent.futures

import awkward as ak
import pytest
from coffea import processor
from coffea.nanoevents import BaseSchema

import serrate.coffea
from tests.batch.files import write
from tests.processors import Processor, assert_equal, in_coffea, spectrum

pytestmark = pytest.mark.filterwarnings("ignore:Missing cross-reference")

QUIET = processor.IterativeExecutor(status=False, retries=0)


class Postprocessed(Processor):
    def postprocess(self, accumulator):
        accumulator["chunks"] = len(accumulator["sizes"])


def sizes(events):
    return {"sizes": [len(events)], "met": spectrum(events.MET.pt)}


def sums(events):
    return {"met": spectrum(events.MET.pt)}


def in_serrate(analysis, fileset, executor=QUIET, **options):
    runner = serrate.coffea.Runner(executor, **{"chunksize": 150, **options})
    return runner(fileset, analysis, treename="Events")


@pytest.mark.parametrize(
    "options", [{}, {"maxchunks": 4}, {"chunksize": 90, "align_clusters": True}, {"chunksize": 270}]
)
def test_chunks_and_postprocess_are_coffeas(simulated, options):
    for analysis in (Postprocessed(sizes), Processor(sums), sizes):
        assert_equal(
            in_serrate(analysis, simulated, **options), in_coffea(analysis, simulated, **options)
        )


def test_each_executor(simulated, cluster_client):
    expected = in_coffea(sizes, simulated)
    for executor in (
        serrate.coffea.FuturesExecutor(workers=1, status=False),
        processor.FuturesExecutor(
            pool=concurrent.futures.ThreadPoolExecutor, workers=2, status=False
        ),
        processor.DaskExecutor(client=cluster_client, status=False),
    ):
        assert_equal(in_serrate(sizes, simulated, executor), expected)


def test_metrics(simulated):
    (_, ours), (_, theirs) = (
        run(sizes, simulated, savemetrics=True) for run in (in_serrate, in_coffea)
    )
    assert ours.keys() == theirs.keys()
    assert (ours["entries"], ours["chunks"], ours["columns"]) == (800, theirs["chunks"], ["MET.pt"])
    assert 0 < ours["bytesread"] <= theirs["bytesread"]


def test_preprocessed_chunks_can_be_run(simulated):
    runner = serrate.coffea.Runner(QUIET, chunksize=150)
    chunks = list(runner.preprocess(simulated, treename="Events"))[1::2]
    wrapped = runner.run(chunks, sizes)
    assert wrapped["out"]["sizes"] == [len(chunk) for chunk in chunks]
    assert wrapped["processed"] == set(chunks)
    assert runner.report.level == "deferred"
    every = runner.run(simulated, sums, treename="Events")["processed"]
    assert every == set(runner.preprocess(simulated, treename="Events"))


def test_bad_files_and_chosen_errors_are_skipped(simulated, tmp_path):
    def picky(events):
        if events.metadata["entrystart"] == 0:
            raise ZeroDivisionError
        return sizes(events)

    fileset = {"top": [str(tmp_path / "gone.root"), *simulated["top"]["files"]]}
    with pytest.raises(FileNotFoundError):
        in_serrate(sizes, fileset)
    assert in_serrate(sizes, fileset, skipbadfiles=True, use_result_type=True).is_err()
    skipped = {"skipbadfiles": (OSError, ZeroDivisionError)}
    with pytest.warns(RuntimeWarning, match="3 files"):
        assert_equal(in_serrate(picky, fileset, **skipped), in_coffea(picky, fileset, **skipped))


def test_parquet_with_a_checkpointer(tmp_path):
    def analysis(events):
        return {"each": [(len(events), events.metadata["fileuuid"])], "x": ak.sum(events.x)}

    fileset, options = (
        {"a": [write(tmp_path, 0)]},
        {"schema": BaseSchema, "format": "parquet", "chunksize": 15},
    )
    saver = processor.SimpleCheckpointer(str(tmp_path / "saved"))
    runner = serrate.coffea.Runner(QUIET, checkpointer=saver, **options)
    for reused in (0, 3):
        assert_equal(
            runner(fileset, analysis, treename="Events"), in_coffea(analysis, fileset, **options)
        )
        assert runner.report.reused == reused
