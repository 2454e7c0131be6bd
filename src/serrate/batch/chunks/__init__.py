"""Calling an analysis for each partition, when one trace cannot give its answer.

coffea calls a partition a *chunk*. `one_trace` decides whether a processor needs this at all, and
`cutting` cuts files where coffea does. `run` submits the tasks, and `task` is one of them: it makes
the `events`, calls the analysis, and computes its `output`. Those then `accumulate`.
"""
