"""Making other libraries take Serrate's arrays, for the length of a batch run.

coffea, correctionlib and the like test their arguments' types by name, so no protocol reaches them.
Instead, `patching` replaces their public entry points. A replacement acts only on calls that have a
Serrate array, and then does one of three things:

- It uses a fused *twin*, where Serrate has one that gives the library's values.
- It makes an opaque call, row by row, so that the trace goes on (`calls.by_rows`).
- It asks for the values, and hands those over (`calls.by_value`).

No library is imported here. Each is adapted if the analysis imports it.
"""

from serrate.adapters import (  # noqa: F401
    awkward,
    coffea_jets,
    coffea_tools,
    correctionlib,
    hist,
    numpy_random,
    others,
)
