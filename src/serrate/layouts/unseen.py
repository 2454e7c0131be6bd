"""The fields that a file may have beyond those of the array's type.

A source that did not look at all its files cannot know all their fields. That matters when a record
is copied whole, or but for some fields, since the copy would lack the unknown ones too. It does not
matter when fields are picked by name.

So such a source gives each record one more buffer, `Record.unseen`, which stands for those fields.
It goes wherever a field would go: it is kept when other fields are added, replaced or removed, and
is left behind by a selection. Its values mean nothing. A reader that is asked for it learns that
the record is being copied, and refuses a file that does have another field there.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

from serrate.backends.nplike import Buffer
from serrate.layouts.buffers import Path
from serrate.layouts.layout import Record


class _Everywhere:
    def __contains__(self, path: object) -> bool:
        return True


EVERY_PATH: Container[Path] = _Everywhere()
"""What to tell `from_buffers` so that every record has the buffer."""


def unseen_of(records: Iterable[Record]) -> Buffer | None:
    """Return the buffer for a record that is made from some others, of the same length."""
    found = None
    for record in records:
        if record.unseen is not None:
            found = record.unseen if found is None else record.xp.logical_or(found, record.unseen)
    return found
