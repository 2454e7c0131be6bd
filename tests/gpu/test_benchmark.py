import click
import pytest
from click.testing import CliRunner

from benchmarks.gpu import speed
from benchmarks.gpu.jobs import Files

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("simulator")]


def once(function):
    return 1.0, function()


def test_the_benchmark_prints_no_time_from_the_simulated_driver():
    result = CliRunner().invoke(speed.command)
    assert result.exit_code == 1
    assert "say nothing about a GPU" in result.stderr
    assert result.stdout == ""


def test_the_benchmark_of_persisted_columns_runs_every_query(tmp_path, capsys):
    speed.persisted(Files(tmp_path, 300, 2), once)
    assert capsys.readouterr().out.count("NumPy 1.0000 s") == 4


def test_the_benchmark_fails_if_its_peer_cannot_run(tmp_path):
    # The simulated driver runs no kernels but Serrate's.
    with pytest.raises(click.ClickException, match="Awkward cannot run q5"):
        speed.against_awkward(Files(tmp_path, 300), once)
