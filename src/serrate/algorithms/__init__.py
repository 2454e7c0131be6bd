"""What operations do to layouts, such as broadcasting, indexing, reducing and sorting.

Each algorithm is written once, against the nplike (`serrate.backends.nplike`). It branches on types
and never on values, so the same lines compute an eager array and trace a lazy one. Most start by
walking down to an axis with `serrate.algorithms.broadcast`.
"""
