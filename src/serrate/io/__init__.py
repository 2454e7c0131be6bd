"""Readers and writers of files."""

from serrate.io.errors import UnreadableFileError
from serrate.io.schema.registry import Group

__all__ = ["Group", "UnreadableFileError"]
