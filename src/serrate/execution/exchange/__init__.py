"""Carrying out exchanges: see `serrate.algorithms.rows.exchange` for what one is.

The result of an exchange is a `source`, so what follows it is an ordinary stage. Its graph is:

    partitions of the rows ─┬─ samples ── ranges of keys ─┐
                            └─ reduced, if they can be ───┴─ cut ── `shuffle` ── arranged

`routing` and `arranging` have the functions that those tasks run. `transport` is what the
algorithms call, and `groups` finds out which uses of a group-by need none of its rows.
"""
