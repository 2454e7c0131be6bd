"""The note that tells whether some of a skim's files hold all that their ``Runs`` trees count.

A source file that is cut into three partitions gives three parts, and only the first has its
``Runs``. That one alone would give the whole file's sum for a third of its events. So each part
notes its *share* of each source, and sums are right only where every source's shares add up to 1.
"""

from __future__ import annotations

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from serrate.io.errors import reading
from serrate.io.files.paths import File
from serrate.io.files.ranges import ByteRanges

KEY = "serrate_shares"
_VERSION = 1

Shares: TypeAlias = Mapping[str, Fraction]


def source_name(*files: File) -> str:
    """Return what a note calls some files together. It shows no folder, and no credentials."""
    digest = hashlib.sha256(ascii([file.name for file in files]).encode()).hexdigest()
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    return f"{posixpath.basename(files[0].path).partition('?')[0]}{more} ({digest[:16]})"


def added(many: Iterable[Shares]) -> Shares:
    """Return the total share of each source."""
    total: defaultdict[str, Fraction] = defaultdict(Fraction)
    for shares in many:
        for source, share in shares.items():
            total[source] += share
    return dict(total)


def to_note(shares: Shares) -> str:
    """Return the text to store under `KEY`."""
    return json.dumps({"version": _VERSION, "shares": {k: str(x) for k, x in shares.items()}})


def shares_of(file: File) -> Shares:
    """Return a file's shares, which are none unless it is a skim that carries other trees."""
    from serrate.io.root.file import top_directory

    with reading(file.name):
        directory = top_directory(ByteRanges(file))
        # hadd keeps the note of each file that it joins, as another cycle.
        keys = directory.keys(recursive=False, filter_name=KEY)
        return added(_from_note(json.loads(str(directory[key]))) for key in keys)


def _from_note(note: Mapping[str, Any]) -> Shares:
    if note["version"] != _VERSION:
        raise ValueError(f"its {KEY} are from a later release of Serrate")
    return {source: Fraction(share) for source, share in note["shares"].items()}
