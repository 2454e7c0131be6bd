"""Computing deferred arrays, on the worker that holds their partition.

`evaluator` answers each request for values. It keeps the results that `liveness` says are still in
use, and finds earlier partitions' programs again through `templates`.
"""
