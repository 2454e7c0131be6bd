"""Random numbers that are a function of keys, such as the run, the event and a jet's index.

Nothing holds a state, so an item gets the same number in any partition, on any retry, and on any
backend. Keys are integers, or arrays of them, and are broadcast as for a ufunc. Items with the same
keys get the same number; use another ``seed`` for each purpose.

>>> event, pt = sr.Array([101, 102]), sr.Array([[30.0, 45.0], [28.0]])
>>> numbers = sr.physics.random.uniform(event, sr.local_index(pt))
>>> numbers[1, 0] == sr.physics.random.uniform(102, 0)
np.True_
"""

from serrate.physics.random.distributions import normal, poisson, uniform

__all__ = ["normal", "poisson", "uniform"]
