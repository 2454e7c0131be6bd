"""Calling an analysis for each partition, when one trace cannot give its answer.

`one_trace` decides whether a processor needs this at all, and `cutting` cuts files into the
partitions that coffea would, which it calls *chunks*. `run` submits the tasks, and `task` is one of
them. Its `call` makes the `events`, calls the analysis, and computes the `output`. The outputs then
`accumulate`.
"""
