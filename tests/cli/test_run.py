import json
import os
import signal
import subprocess
import sys
import time

import hist
import pytest
import uhi.io.json
import uproot
from click.testing import CliRunner

from serrate.cli import main
from tests.batch.files import values, write

ANALYSIS = """
import serrate as sr
from beside_the_analysis import double

options = {"rows_per_partition": 20}

def analyse(events):
    x = sr.map_items(double, events.x, dtype="float64")
    h = sr.hist.Hist.new.StrCat([], growth=True, name="dataset").Reg(4, -3, 3, name="x").Weight()
    return {"plots": {"x": h.fill(events.parameters["dataset"], x)}, "n": sr.count(x)}
"""


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "analysis.py").write_text(ANALYSIS)
    (tmp_path / "beside_the_analysis.py").write_text("def double(x): return 2 * x")
    fileset = {"../up": [write(tmp_path, 0)], "b": [write(tmp_path, 1), write(tmp_path, 2)]}
    (tmp_path / "fileset.json").write_text(json.dumps(fileset))
    paths = [str(tmp_path / name) for name in ("analysis.py", "fileset.json", "out")]
    return ["run", *paths[:2], "--out", paths[2]]


def test_outputs_report_and_exit_codes(arguments, tmp_path, cluster_client):
    arguments += ["--scheduler", cluster_client.scheduler.address, "--backend", "numpy"]
    arguments += ["--checkpoint", str(tmp_path / "saved")]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output
    assert "6/6 partitions" in done.output
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["rows"] == {"../up": 40, "b": 80}
    as_json, as_root = (tmp_path / "out" / name for name in report["files"]["../up"])
    assert as_json.resolve().parent == tmp_path / "out" / "outputs"
    expected = hist.Hist.new.Reg(4, -3, 3).Weight().fill(2 * values(0)).values().tolist()
    outputs = json.loads(as_json.read_text(), object_hook=uhi.io.json.object_hook)
    assert outputs["n"] == 40
    for opened in (hist.Hist(outputs["plots"]["x"]), uproot.open(as_root)["plots/x"].to_hist()):
        assert opened["../up", :].values().tolist() == expected

    os.remove(tmp_path / "2.parquet")
    done = CliRunner().invoke(main, arguments)
    assert (done.exit_code, "2.parquet: there is no such file" in done.output) == (1, True)
    assert CliRunner().invoke(main, [*arguments, "--skip-bad-files"]).exit_code == 3
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (report["reused"], report["failures"][0]["file"]) == (4, str(tmp_path / "2.parquet"))
    assert CliRunner().invoke(main, arguments[:3]).exit_code == 2


def test_a_dry_run_tells_columns_bytes_and_tasks(arguments, tmp_path):
    done = CliRunner().invoke(main, [*arguments, "--dry-run"])
    assert done.exit_code == 0, done.output
    assert "dataset 'b'\n  files: 2\n  columns: x\n  bytes: about" in done.output
    assert "tasks: 4 for partitions" in done.output
    assert not (tmp_path / "out").exists()


def test_ctrl_c_keeps_the_checkpoint(arguments, tmp_path):
    saved = tmp_path / "saved"
    (tmp_path / "beside_the_analysis.py").write_text(f"""
import glob, time
def double(x):
    time.sleep(3 * len(glob.glob({str(saved / "*/*/*.partial")!r})))
    return 2 * x
""")
    # A child inherits an ignored SIGINT, as under nohup, so give it a terminal's handler.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", script + "from serrate.cli import main; main()", *arguments]
    command += ["--workers", "1", "--checkpoint", saved]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (entries := list(saved.rglob("*.partial"))):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        messages = process.stderr.read()
    assert "Interrupted" in messages
    assert "Traceback" not in messages
    assert process.returncode == 130
    assert all(entry.exists() for entry in entries)


def test_a_file_that_defines_a_processor(simulated, tmp_path, cluster_client, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "fileset.json").write_text(json.dumps(simulated))
    (tmp_path / "counts.py").write_text("""
from coffea import processor

class Counts(processor.ProcessorABC):
    def process(self, events):
        return {"events": processor.value_accumulator(int, len(events.Jet))}

    def postprocess(self, accumulator):
        pass
""")
    paths = [str(tmp_path / name) for name in ("counts.py", "fileset.json", "out")]
    arguments = [
        "run",
        *paths[:2],
        "--out",
        paths[2],
        "--scheduler",
        cluster_client.scheduler.address,
    ]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output
    assert "counts.py:6" in done.output
    assert "Use sr.num(array, axis=0)" in done.output
    assert json.loads((tmp_path / "out" / "outputs" / "top.json").read_text()) == {"events": 800}
    assert json.loads((tmp_path / "out" / "report.json").read_text())["level"] == "deferred"
    assert "called for each partition" in CliRunner().invoke(main, [*arguments, "--dry-run"]).output
