"""Readers and writers of files.

Each format has a package of its own (`parquet`, `root`, `json`), and is listed in `formats`. A
format implements the interface in `stored`. The rest is shared: `files` finds files and fetches
their bytes, `schema` arranges columns into records, `reading` makes files into a lazy array's
source, and `writing` puts new files in place.
"""

from serrate.io.errors import UnreadableFileError
from serrate.io.schema.registry import Group

__all__ = ["Group", "UnreadableFileError"]
