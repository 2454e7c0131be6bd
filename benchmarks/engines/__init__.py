"""The ways to run a query, one a module.

Each has ``prepare(query, paths)``, which returns a function of no arguments. That function is what
is timed, and it returns the histogram's bin counts.
"""
