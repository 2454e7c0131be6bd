"""A checkpoint is reused while what a function reads is the same, and no longer."""

import ctypes
import ctypes.util
import functools
import importlib
import os
import pickle
import sqlite3
import subprocess
import sys
import textwrap
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import awkward as ak
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.batch.checkpoint.hashing import stage_digest
from serrate.batch.checkpoint.reuse import StageEntries
from serrate.batch.checkpoint.store import Checkpoint
from serrate.execution.plan.planner import make_plan
from tests.physics.test_models import TYPE, onnx_network


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Sums a function of 0, 1 and 2, which are a partition each, and counts those reused."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for k in range(3):
        pq.write_table(pa.table({"x": [k]}), tmp_path / "in" / f"{k}.pq")

    def run(function, scheduler="sync", apply=None):
        apply = apply or functools.partial(sr.map_items, function, dtype="float64")
        result = sr.run(
            lambda events: sr.sum(apply(sr.fill_none(events.x, 0))),
            {"a": ["in/*.pq"]},
            checkpoint="saved",
            scheduler=scheduler,
        )
        return result.outputs["a"], result.report.reused

    return run


def write_table(folder, last):
    table = pa.table({"weight": [1.0, 1.0, last]})
    (folder / "tables").mkdir(exist_ok=True)
    pq.write_table(table, folder / "tables" / "sf_2018.parquet")
    pyarrow.csv.write_csv(table, folder / "sf_2018.csv")
    np.savetxt(folder / "sf.txt", table["weight"])


def readers(folder):
    parquet, year = str(folder / "tables" / "sf_2018.parquet"), 2018
    (folder / "where").write_text(str(folder / "sf_2018.csv"))

    def column(table):
        return table["weight"].to_numpy()

    def named_in_a_file():
        path = Path("where").read_text()
        return column(pyarrow.csv.read_csv(path))

    return {
        "open": lambda: np.array((folder / "sf.txt").read_text().split(), float),
        "loadtxt": lambda: np.loadtxt("sf.txt"),
        "pyarrow": lambda: column(pq.read_table(parquet)),
        "pyarrow folder": lambda: column(pq.read_table(folder / "tables")),
        "native": lambda: column(pq.read_table(pa.memory_map(parquet))),
        "native, in pieces": lambda: column(pyarrow.csv.read_csv(f"{folder}/sf_{year}.csv")),
        "native, relative": lambda: column(pyarrow.csv.read_csv(f"sf_{year}.csv")),
        "native, named in a file": named_in_a_file,
        "cached": functools.cache(lambda: np.loadtxt("".join(reversed("txt.fs")))),
    }


@pytest.mark.parametrize(
    "how",
    [
        *("open", "loadtxt", "pyarrow", "pyarrow folder", "native", "native, in pieces"),
        *("native, relative", "native, named in a file", "cached"),
    ],
)
def test_a_table_whose_change_affects_only_the_last_partition(run, tmp_path, how):
    read = readers(tmp_path)[how]
    for last in (2.0, 5.0):
        write_table(tmp_path, last)
        assert run(lambda x: read()[x], "threads") == (2 + last, 0)
        (tmp_path / "unrelated.log").write_text(str(last))
        assert run(lambda x: read()[x]) == (2 + last, 3)


@pytest.mark.parametrize("library", ["duckdb", "polars"])
def test_a_table_that_a_query_names(run, tmp_path, library):
    engine = pytest.importorskip(library)
    folder = tmp_path / "mes données"
    folder.mkdir()
    write_table(folder, 0.0)
    if library == "duckdb":
        query = f"select weight\nfrom '{folder}/sf_2018.csv'"

        def function(x):
            return engine.connect().sql(query).fetchnumpy()["weight"][x] * 1.0
    else:
        frame = engine.scan_parquet(folder / "tables" / "sf_2018.parquet")

        def function(x):
            return frame.collect()["weight"].to_numpy()[x]

    for last in (2.0, 5.0):
        write_table(folder, last)
        assert [run(function), run(function)] == [(2 + last, 0), (2 + last, 3)]


@pytest.mark.parametrize(
    "pieces",
    [
        ("'tables/", "sf_2018", ".parquet'"),
        ("'tables/", "sf_2018.parquet", "'"),
        ("read_parquet('tables/*')",),
        ("read_parquet('tables')",),
        ("'tables/sf_201[0-9].parquet'",),
        ("sf_2018.csv",),
    ],
    ids="".join,
)
def test_a_table_that_a_query_names_in_part(run, tmp_path, pieces):
    duckdb = pytest.importorskip("duckdb")
    pieces = f"select weight from {pieces[0]}", *pieces[1:]

    def function(x):
        return duckdb.connect().sql("".join(pieces)).fetchnumpy()["weight"][x] * 1.0

    for last in (2.0, 5.0):
        write_table(tmp_path, last)
        assert [run(function), run(function)] == [(2 + last, 0), (2 + last, 3)]


@pytest.mark.parametrize("text", ["from 'sf_2018.csv'", "table = sf_2018.csv"])
def test_a_table_that_a_file_of_sql_or_settings_names(run, tmp_path, text):
    duckdb = pytest.importorskip("duckdb")
    Path("settings").write_text(text)

    def function(x):
        table = duckdb.connect().sql("from " + Path("settings").read_text().split()[-1])
        return table.fetchnumpy()["weight"][x] * 1.0

    for last in (2.0, 5.0):
        write_table(tmp_path, last)
        assert [run(function), run(function)] == [(2 + last, 0), (2 + last, 3)]


def test_a_folder_that_a_pickled_query_names(run, tmp_path):
    write_table(tmp_path, 0.0)
    frame = pytest.importorskip("polars").scan_parquet("tables")
    for last in (2.0, 5.0):
        write_table(tmp_path, last)
        runs = [run(lambda x: frame.collect()["weight"].to_numpy()[x]) for _ in range(2)]
        assert runs == [(2 + last, 0), (2 + last, 3)]


def test_a_database_that_is_named_by_a_uri_and_still_being_written(run):
    def function(x):
        with closing(sqlite3.connect("file:sf.db?mode=ro", uri=True)) as reader:
            return x * reader.execute("select max(scale) from scales").fetchone()[0]

    with closing(sqlite3.connect("sf.db", isolation_level=None)) as writer:
        writer.executescript("pragma journal_mode=wal; create table scales (scale real)")
        for scale in (2, 5):
            writer.execute("insert into scales values (?)", [scale])
            assert run(function) == (3 * scale, 0)
    assert [run(function), run(function)] == [(15, 0), (15, 3)]


def test_a_file_that_a_docstring_mentions_does_not_count(run):
    def function(x):
        """The total goes to "summary.json" afterwards."""
        return x * 2.0

    assert run(function) == (6, 0)
    Path("summary.json").write_text("6")
    assert run(function) == (6, 3)


def test_a_models_loader_is_watched_though_it_has_already_run(run, tmp_path):
    model = sr.physics.Model(lambda: np.loadtxt("sf.txt").take, type="float64")
    for last in (2.0, 5.0):
        write_table(tmp_path, last)
        model(sr.Array([0]))
        assert [run(None, apply=model) for _ in range(2)] == [(2 + last, 0), (2 + last, 3)]


def test_an_onnx_model_and_serrates_own_calls_are_reused(run):
    model = sr.physics.Model.from_onnx(onnx_network(), type=TYPE)

    def apply(x):
        features = x[:, None, None] * np.ones((1, 4, 2))
        return sr.cumulative_sum(model(features, features[:, :, 0] > 0), axis=1)

    total, reused = run(None, apply=apply)
    assert (reused, run(None, apply=apply)) == (0, (total, 3))


def test_a_file_that_appears_is_noticed(run):
    def function(x):
        return x * (2.0 if os.path.exists("".join(reversed("elbuod"))) else 1.0)

    assert [run(function), run(function)] == [(3, 0), (3, 3)]
    Path("double").touch()
    assert run(function) == (6, 0)


def test_a_remote_file_is_noticed(run, tmp_path):
    url = f"memory://{tmp_path.name}/scale.txt"

    def function(x):
        with fsspec.open(url) as file:
            return x * float(file.read())

    for scale in (2, 3):
        fsspec.filesystem("memory").pipe_file(url, b"%d" % scale)
        assert [run(function), run(function)] == [(3 * scale, 0), (3 * scale, 3)]


def getenv_in_c():
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    return getenv(b"TEST_SCALE") or 1


@pytest.mark.parametrize(
    "read",
    [
        lambda: os.environ.get("test_scale".upper(), 1),
        lambda: os.getenv("TEST_SCALE", 1),
        lambda: dict(os.environ).get("test_scale".upper(), 1),
        getenv_in_c,
    ],
)
def test_an_environment_variable_is_noticed_but_not_stored(run, tmp_path, monkeypatch, read):
    assert run(lambda x: x * float(read())) == (3, 0)
    monkeypatch.setenv("TEST_SCALE", "1234.5")
    assert [run(lambda x: x * float(read())) for _ in range(2)] == [(3703.5, 0), (3703.5, 3)]
    assert not any(b"1234.5" in x.read_bytes() for x in tmp_path.rglob("*.partial"))


def test_logs_warnings_and_other_variables_do_not_prevent_reuse(run, monkeypatch):
    def function(x):
        with open("calls.log", "a") as log:
            log.write("called\n")
        warnings.formatwarning("slow", UserWarning, __file__, 1)
        return x * 2.0

    assert run(function) == (6, 0)
    monkeypatch.setenv("TEST_JOB", "17")
    assert run(function) == (6, 3)
    assert Path("calls.log").read_text().count("called") == 3


C_LIBRARY = ctypes.util.find_library("c")


def in_a_thread(x):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(np.multiply, x, 2.0).result()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * float(subprocess.check_output(["echo", "2"])),
        in_a_thread,
        lambda x: x * float(ctypes.CDLL(C_LIBRARY).abs(-2)),
        lambda x: x * float(ctypes.cdll.LoadLibrary(C_LIBRARY).abs(-2)),
    ],
)
def test_what_cannot_be_watched_is_computed_again(run, function):
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="no telling what it reads"):
            assert run(function) == (6, 0)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installs version 1.0 of a package with some code."""
    site = tmp_path / "site-packages"
    (site / "scales-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def install(code):
        (site / "scales.py").write_text(textwrap.dedent(code))
        importlib.invalidate_caches()

    yield install
    sys.modules.pop("scales", None)


def test_a_package_reinstalled_under_the_same_version(run, package):
    script = """
        import sys; sys.path.insert(0, "site-packages")
        import scales, serrate as sr
        total = lambda e: sr.sum(sr.map_items(scales.apply, e.x, dtype="int64"))
        result = sr.run(total, {"a": ["in/*.pq"]}, checkpoint="saved")
        print(result.outputs["a"], result.report.reused)
    """
    for scale, printed in [(2, "6 0"), (2, "6 3"), (3, "9 0")]:
        package(f"SCALE = {scale}\ndef apply(x): return x * SCALE")
        command = [sys.executable, "-B", "-c", textwrap.dedent(script)]
        assert subprocess.check_output(command, text=True).strip() == printed


@pytest.mark.parametrize("variable", ["SCALES_DATA_PATH", "SCALES", None])
def test_a_table_that_a_package_looks_up_by_name(run, package, tmp_path, monkeypatch, variable):
    folder = tmp_path / "prefix" / "share" / "Scales"
    (folder / "nominal").mkdir(parents=True)
    if variable:
        monkeypatch.setenv(variable, f"elsewhere{os.pathsep}{folder}")
    else:
        monkeypatch.setattr(sys, "prefix", str(tmp_path / "prefix"))
    package(f"""
        import ctypes
        c = ctypes.CDLL(None)
        def apply(name, x):
            text = ctypes.create_string_buffer(100)
            file = c.open(b"{folder}/%s/sf.txt" % name.split("/")[0].encode(), 0)
            c.read(file, text, 99), c.close(file)
            return [float(text.value.split()[k]) for k in x]
    """)
    scales = importlib.import_module("scales")
    for last in (2.0, 5.0):
        write_table(folder / "nominal", last)
        runs = [run(lambda x: scales.apply("nominal/0", x)) for _ in range(2)]
        assert runs == [(2 + last, 0), (2 + last, 3)]


def test_old_code_in_memory_is_not_saved_as_the_new_codes_result(run, package):
    package("def apply(x): return x * 2.0")
    scales = importlib.import_module("scales")
    package("def apply(x): return x * 3.0")
    assert run(lambda x: scales.apply(x)) == (6, 0)
    importlib.reload(scales)
    assert run(lambda x: scales.apply(x)) == (9, 0)


def test_a_table_that_a_process_keeps_is_not_saved_as_the_new_files_result(run, package, tmp_path):
    package("""
        import numpy as np
        kept = []
        def apply(x):
            kept[:] = kept or [np.loadtxt("sf.txt")]
            return kept[0][x]
    """)
    scales = importlib.import_module("scales")
    write_table(tmp_path, 2.0)
    assert run(scales.apply) == (4, 0)
    write_table(tmp_path, 5.0)
    assert run(scales.apply) == (4, 0)  # As it would be eagerly.
    scales.kept.clear()
    assert [run(scales.apply), run(scales.apply)] == [(7, 0), (7, 3)]


@pytest.fixture
def helpers(tmp_path, monkeypatch):
    """Writes and imports a module of the user's own."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("serrate.array.behaviors._behaviors", {})
    monkeypatch.setattr(ak, "behavior", dict(ak.behavior))

    def load(code):
        (tmp_path / "own.py").write_text(textwrap.dedent(code))
        importlib.invalidate_caches()
        sys.modules.pop("own", None)
        return importlib.import_module("own")

    yield load
    sys.modules.pop("own", None)


OWN = """
    import enum, awkward as ak, serrate as sr
    __scale__ = {constant}
    class Era(enum.Enum):
        A = 1
        def scale(self): return {enum}
    class Holder:
        scale = property(lambda self: self.kept, lambda self, x: setattr(self, "kept", {setter}))
"""


def test_every_part_of_a_users_module_counts(run, helpers):
    scales = dict.fromkeys(["constant", "enum", "setter"], 1)
    for k, changed in enumerate([{}, {"constant": 2}, {"enum": 2}, {"setter": 2}]):
        scales |= changed
        own = helpers(OWN.format(**scales))

        def function(x, own=own):
            holder = own.Holder()
            holder.scale = 1
            return x * own.__scale__ * own.Era.A.scale() * holder.scale

        assert [run(function), run(function)] == [(3 * 2**k, 0), (3 * 2**k, 3)]


@pytest.mark.parametrize(
    "decorator", ["sr.register_behavior('Hit')", "ak.mixin_class(ak.behavior)"]
)
def test_a_behaviour_that_a_function_uses_counts(run, helpers, decorator):
    def apply(x):
        hits, is_awkward = sr.zip({"x": x}, with_name="Hit"), decorator.startswith("ak")
        return sr.map_partitions(lambda h: h.scaled, hits, type="int64", awkward=is_awkward)

    for scale in (2, 3):
        helpers(f"""
            import awkward as ak, serrate as sr
            @{decorator}
            class Hit:
                scaled = property(lambda self: self.x * {scale})
        """)
        assert [run(None, apply=apply) for _ in range(2)] == [(3 * scale, 0), (3 * scale, 3)]


def test_a_scripts_arguments_count_if_a_function_reads_them(run, monkeypatch):
    for scale in (2, 3):
        monkeypatch.setattr(sys, "argv", ["script.py", str(scale)])
        runs = [run(lambda x: x * float(sys.argv[1])) for _ in range(2)]
        assert runs == [(3 * scale, 0), (3 * scale, 3)]


def test_a_workers_older_copy_of_a_module_is_not_saved_as_the_new_ones_result(helpers, tmp_path):
    old, new = (helpers(f"def apply(x): return x * {scale}") for scale in (2.0, 3.0))
    x = sr.typetracer("float64")
    total = sr.sum(sr.map_items(lambda x: new.apply(x), x, dtype="float64"))
    (stage,) = make_plan(total._request().outputs)[0].stages
    sent = pickle.dumps(stage_digest(stage))

    def objection_of_a_worker_with(module):
        sys.modules["own"] = module
        return StageEntries(Checkpoint.at(tmp_path / "saved"), *pickle.loads(sent)).untracked()

    assert objection_of_a_worker_with(new) is None
    assert "own.py has changed since a worker started" in objection_of_a_worker_with(old)
