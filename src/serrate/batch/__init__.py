"""Running one analysis over many datasets, through bad files, dead workers and restarts.

`run` is the public function, and `batch` describes how a run proceeds.
"""
