"""Keeping one file's C++ classes apart from another's.

uproot makes a model of a class from the first file that describes it, and by default uses that for
every later file. Most users' classes keep one name and version whatever their members, so a file's
types would depend on the files opened before it. A damaged version number can even replace uproot's
own model of ``TBranch``, and spoil every tree that is opened afterwards.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import uproot


def fresh_classes() -> dict[str, Any]:
    """Return the models that were not made from any file, for uproot to add one file's to."""
    known = dict(uproot.classes)
    return {name: _own_copy(model) for name, model in known.items() if _is_given(model)}


def _is_given(model: Any) -> bool:
    return bool(model.__module__ != "uproot.dynamic")


def _own_copy(model: Any) -> Any:
    """Return a model with a table of versions of its own, since uproot writes to that too."""
    if not issubclass(model, uproot.model.DispatchByVersion):
        return model
    versions = {k: each for k, each in dict(model.known_versions).items() if _is_given(each)}
    return type(model.__name__, (model,), {"known_versions": versions})


def share_classes(file: Any) -> None:
    """Let a file use the models made for others that describe their classes in the same way."""
    descriptions = frozenset(
        (name, version, streamer.member("fCheckSum"))
        for name, versions in file.streamers.items()
        for version, streamer in versions.items()
    )
    file.custom_classes = _classes_for(descriptions)


@functools.lru_cache(maxsize=8)
def _classes_for(descriptions: Hashable) -> dict[str, Any]:
    return fresh_classes()
