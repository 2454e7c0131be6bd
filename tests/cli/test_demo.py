"""The demo, run as a user runs it."""

import contextlib
import re
import socket
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from serrate.cli import main


def test_the_demo_finds_the_z_peak_and_says_how(tmp_path):
    command = [Path(sys.executable).with_name("serrate"), "demo", "--events", "40001"]
    with socket.socket() as holder:
        # Take dask's usual port, unless something else has.
        with contextlib.suppress(OSError):
            holder.bind(("127.0.0.1", 8787))
            holder.listen()
        finished = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=240
        )
    output = finished.stdout

    bars = [line for line in finished.stderr.splitlines() if line]
    assert finished.returncode == 0
    assert all("partitions [" in line for line in bars)
    assert "| 8/8 partitions" in bars[-1]
    assert "The peak is between 90 and 92 GeV." in output
    assert "Columns read: Muon.charge, Muon.eta, Muon.mass, Muon.phi, Muon.pt\n" in output
    shares = re.findall(r"Worker tcp://\S+ backend \w+, ([\d,]+) events", output)
    assert sum(int(share.replace(",", "")) for share in shares) == 40_001


def test_an_absurd_number_of_events_is_refused():
    result = CliRunner().invoke(main, ["demo", "--events", str(10**12)])
    assert result.exit_code == 2
    assert "--events" in result.output
