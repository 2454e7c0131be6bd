"""Vectors in two, three and four dimensions, as behaviours of named records.

The record names are ``Vector2D``, ``Vector3D`` and ``Vector4D``, and ``Momentum2D``, ``Momentum3D``
and ``Momentum4D``. Names and conventions are those of the ``vector`` package. coffea's record
names, such as ``PtEtaPhiMCandidate``, and its methods, such as ``delta_r``, work too.

>>> muons = sr.zip(
...     {"pt": [[45.0, 45.0]], "eta": [[0.0, 0.0]], "phi": [[0.0, np.pi]], "mass": 0.0},
...     with_name="Momentum4D",
... )
>>> (muons[:, 0] + muons[:, 1]).mass.to_list()
[90.0]
"""

from serrate.physics.vectors.lorentz import Momentum4D, Vector4D
from serrate.physics.vectors.named import Candidate, LorentzVector, ThreeVector, TwoVector
from serrate.physics.vectors.planar import Momentum2D, Vector2D
from serrate.physics.vectors.spatial import Momentum3D, Vector3D

__all__ = [
    "Candidate",
    "LorentzVector",
    "Momentum2D",
    "Momentum3D",
    "Momentum4D",
    "ThreeVector",
    "TwoVector",
    "Vector2D",
    "Vector3D",
    "Vector4D",
]
