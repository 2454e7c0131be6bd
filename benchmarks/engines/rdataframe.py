"""ROOT's RDataFrame, on queries 1 to 7. Its C++ is compiled before any run, with optimisation."""

from pathlib import Path

import numpy as np
import ROOT

BINS = (100, 0, 200)

if not ROOT.gInterpreter.Declare(Path(__file__).with_suffix(".cxx").read_text()):
    raise RuntimeError("the queries did not compile")


def prepare(query, paths):
    fill = getattr(ROOT.adl, query)

    def run():
        histogram = fill(ROOT.RDataFrame("Events", paths), ROOT.RDF.TH1DModel("", "", *BINS))
        return {query: np.array([histogram.GetBinContent(k + 1) for k in range(BINS[0])])}

    return run
