"""The ways to run a workload, one a module.

Each has ``prepare(workload, paths)``, which returns a function of no arguments. That function is
what is timed, and it returns arrays of bins by name, as ``workloads.catalogue.contents`` does.
"""
