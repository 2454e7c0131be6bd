"""Names that an RNTuple's fields cannot have, such as ``Jets.pt``, and how they are stored.

A dot becomes a colon, as in ATLAS's own RNTuples. Other characters become ``%XX``. Only an RNTuple
with `ESCAPED` as its description is read back in this way.
"""

from __future__ import annotations

import re
from urllib.parse import unquote

ESCAPED = "In the names of these fields, : stands for a dot, and %XX for another character."


def needs_escaping(name: str) -> bool:
    """Return whether ROOT refuses a name."""
    return re.search(r"[./ \\\x00-\x1f\x7f]", name) is not None


def escaped(name: str) -> str:
    """Return the name to store."""
    return re.sub(r"[%:/ \\\x00-\x1f\x7f]", lambda x: f"%{ord(x[0]):02X}", name).replace(".", ":")


def unescaped(name: str) -> str:
    """Undo `escaped`."""
    return unquote(name.replace(":", "."))
