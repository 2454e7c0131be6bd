"""Lazy, partitioned arrays for nested, ragged data."""

import builtins as _builtins
import importlib as _importlib
import typing as _typing

from serrate import backends as backends
from serrate import io as io
from serrate import physics as physics
from serrate.namespace import *  # noqa: F403
from serrate.physics import delphes as _delphes  # noqa: F401  Registers the schema.
from serrate.physics import nanoaod as _nanoaod  # noqa: F401  Registers the schemas.
from serrate.physics import physlite as _physlite  # noqa: F401  Registers the schema.
from serrate.physics import treemaker as _treemaker  # noqa: F401  Registers the schema.
from serrate.physics import vectors as _vectors  # noqa: F401  Registers the behaviours.
from serrate.version import __version__ as __version__

# Many programs need none of these, so each is imported on first use.
_LATE_PACKAGES = ("array_api", "batch", "hist")
_LATE_FUNCTIONS = {
    "from_json": "io.json",
    "from_root": "io.root",
    "grad": "gradients",
    "provenance": "batch",
    "run": "batch",
    "smooth_cut": "gradients",
    "smooth_fill": "gradients",
    "to_root": "io.root",
    "value_and_grad": "gradients",
}

if _typing.TYPE_CHECKING:
    from serrate import array_api as array_api
    from serrate import hist as hist
    from serrate.batch.provenance import provenance as provenance
    from serrate.batch.run import run as run
    from serrate.gradients.grad import grad as grad
    from serrate.gradients.smooth_cut import smooth_cut as smooth_cut
    from serrate.gradients.smooth_fill import smooth_fill as smooth_fill
    from serrate.gradients.value_and_grad import value_and_grad as value_and_grad
    from serrate.io.json.from_json import from_json as from_json
    from serrate.io.root.from_root import from_root as from_root
    from serrate.io.root.to_root import to_root as to_root
else:
    __all__ = [name for name in (*globals(), *_LATE_FUNCTIONS) if not name.startswith("_")]

    def __getattr__(name: _builtins.str) -> object:
        if name in _LATE_PACKAGES:
            return _importlib.import_module(f"serrate.{name}")
        if name not in _LATE_FUNCTIONS:
            raise AttributeError(f"module 'serrate' has no attribute {name!r}")
        module = _importlib.import_module(f"serrate.{_LATE_FUNCTIONS[name]}.{name}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__() -> list[_builtins.str]:
        return sorted({*globals(), *_LATE_PACKAGES, *_LATE_FUNCTIONS})
