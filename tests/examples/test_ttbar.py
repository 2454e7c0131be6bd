"""The ttbar example, against the same analysis written for coffea."""

import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import serrate as sr
from benchmarks import ttbar_coffea
from benchmarks.ttbar import ALL_VARIATIONS, differences
from examples import ttbar, ttbar_plot
from serrate.cli import main

# Angles are float32, whose functions differ in the last place from library to library.
TOLERANCE = 1e-6


@pytest.fixture(scope="module")
def fileset(toy_folder):
    return json.loads((toy_folder / "fileset.json").read_text())


@pytest.fixture(scope="module")
def expected(fileset):
    return ttbar_coffea.run(fileset)


def outputs(fileset, analyse=ttbar.analyse, **options):
    return sr.run(analyse, fileset, scheduler="sync", **ttbar.options, **options).outputs


def test_every_backend_gives_coffeas_histograms_with_no_opaque_call(fileset, expected, backend):
    plans = []

    def analyse(events):
        output = ttbar.analyse(events)
        plans.append(sr.explain(output))
        return output

    actual = outputs({"ttbar": fileset["ttbar"]}, analyse, backend=backend)
    assert not list(differences(actual, {"ttbar": expected["ttbar"]}, TOLERANCE))
    assert len(actual["ttbar"]["top_mass"].axes["variation"]) == 9
    assert actual["ttbar"]["cutflow"]["b tag"] > 200
    (plan,) = plans
    assert "opaque" not in plan


@pytest.mark.filterwarnings("ignore:Branch Photon_")
def test_all_variations_with_real_jet_corrections(fileset, data_folder):
    jets = {
        "path": str(data_folder / "corrections" / "jet_jerc_Summer22_V3.json.gz"),
        "jec_tag": "Summer22_22Sep2023_V3",
        "data_type": "MC",
        "jet_type": "AK4PFPuppi",
        "unc_sources": ["Total"],
        "jer_tag": "Summer22_22Sep2023_JRV1",
    }
    metadata = fileset["ttbar"]["metadata"] | {"jets": jets, "variations": ALL_VARIATIONS}
    files = [str(data_folder / "root" / "nanoAOD_2015_CMS_Open_Data_ttbar.root")]
    # No real event passes the cuts, so synthetic ones fill the histograms.
    both = {
        "real": {"files": files, "metadata": metadata},
        "synthetic": fileset["ttbar"] | {"metadata": metadata},
    }
    actual = outputs(both)
    assert not list(differences(actual, ttbar_coffea.run(both), TOLERANCE))
    assert actual["real"]["cutflow"]["initial"] == 200
    assert len(actual["synthetic"]["top_mass"].axes["variation"]) == 13


def test_the_command_line_leads_to_a_plot(toy_folder, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    command = ["run", ttbar.__file__, str(toy_folder / "fileset.json"), "--workers", "1"]
    done = CliRunner().invoke(main, [*command, "--out", str(tmp_path)])
    assert done.exit_code == 0, done.output

    actual = ttbar_plot.load(tmp_path)
    assert not list(differences(actual, expected, TOLERANCE))
    figure = ttbar_plot.draw(actual, "top_mass", "")
    band = next(x for x in figure.axes[0].patches if x.get_label() == "Uncertainty").get_data()
    simulated = [x for x in expected.values() if "sumw" in x]
    total = sum(ttbar_plot.chosen(x["top_mass"], "nominal").values() / x["sumw"] for x in simulated)
    np.testing.assert_allclose((band.values + band.baseline) / 2, total, rtol=1e-5)

    done = CliRunner().invoke(ttbar_plot.main, [str(tmp_path), "--out", str(tmp_path / "a.png")])
    assert "four jets" in done.output
    assert (tmp_path / "a.png").exists()


def test_the_comparison_notices_a_wrong_or_absent_output(expected):
    output = expected["data"]
    wrong = output | {"ht": output["ht"] * 1.001, "sumw": 1.0}
    found = list(differences({"data": wrong}, {"data": output}, TOLERANCE))
    assert found == ["data/sumw", "data/ht/nominal", "data/ht/nominal/variances"]
