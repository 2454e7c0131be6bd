"""Every workload by name, in one form, so that an engine can run any of them.

A name is a query of ``adl`` or ``orders``, a key of ``TTBAR``, or several of those joined by "+".
"""

from benchmarks.workloads import adl, orders, ttbar

# The number of systematic variations that gives so many histograms.
TTBAR = {"ttbar168": 10, "ttbar808": 50}


def histograms(workload, rows, hist_class):
    """Return a workload's filled histograms by name. They are lazy if the class is."""
    booked = {}

    def book(name, values, weight, *binning):
        axis = hist_class.new.Reg(*binning)
        if weight is None:
            booked[name] = axis.Double().fill(values)
        else:
            booked[name] = axis.Weight().fill(values, weight=weight)

    for name in workload.split("+"):
        if name in TTBAR:
            ttbar.analyse(rows, book, TTBAR[name])
        elif name in orders.QUERIES:
            book(name, *orders.QUERIES[name](rows), *orders.BINS[name])
        else:
            book(name, adl.QUERIES[name](rows), None, *adl.BINS)
    return booked


def contents(computed):
    """Return the bins of histograms by name, and the variances of those with weights."""
    arrays = {}
    for name, histogram in computed.items():
        # The floor of an ADL query has no flow bins.
        arrays[name] = histogram.values(flow=name not in adl.QUERIES)
        if histogram.view().dtype.names:
            arrays[f"{name}/variances"] = histogram.variances(flow=True)
    return arrays
