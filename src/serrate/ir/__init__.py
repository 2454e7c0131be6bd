"""The intermediate representation (IR): programs over flat buffers.

A lazy array is a graph of *nodes*, each of which applies a *primitive* to scalars and flat buffers.
*Passes* rewrite such graphs to make them cheaper. Nothing here knows of lists or records:
`serrate.algorithms` expresses those as operations on buffers.

Start with `node`, then `primitive`, `build` and `program`.
"""

# No node can be built until its primitive is defined.
from serrate.ir import primitives  # noqa: F401
