"""coffea's ``Runner``, on Serrate. Importing this module imports coffea.

Every other name is ``coffea.processor``'s own, so a script changes only its import::

    import serrate.coffea as processor  # was: from coffea import processor
"""

from __future__ import annotations

from typing import Any

import coffea.processor

from serrate.coffea.runner import Runner

__all__ = ["Runner"]


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(coffea.processor, name)
