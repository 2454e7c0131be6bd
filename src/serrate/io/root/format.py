"""ROOT's entry among the formats."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from serrate.io.files.paths import File, Paths, listed
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.stored import Open

PATH_AND_TREE = re.compile(r"(.+\.root(?:\.\d+)?):([^:]+)")


def require_uproot(action: str) -> None:
    """Name the extra to install, if uproot is not there."""
    if find_spec("uproot") is None:
        raise ModuleNotFoundError(
            f"{action} ROOT files needs uproot\nInstall it with: pip install 'serrate[root]'",
            name="uproot",
        )


def _opener(files: Sequence[File], options: ReadOptions) -> Open:
    require_uproot("reading")
    from serrate.io.root.file import open_root

    return open_root


ROOT = FileFormat("ROOT", (".root",), _opener, most_files=20, has_titles=True, can_skip=True)


def with_trees(
    paths: Paths | Mapping[Any, str | None], tree: str | None
) -> list[tuple[str, str | None]]:
    """Return each path with its own tree, or else the given one."""
    urls = listed(paths)
    if isinstance(paths, Mapping):
        pairs = list(zip(urls, paths.values(), strict=True))
    else:
        matches = [(url, PATH_AND_TREE.fullmatch(url)) for url in urls]
        pairs = [(match[1], match[2]) if match else (url, None) for url, match in matches]
    for name in (tree, *(name for _, name in pairs)):
        if not isinstance(name, str | None):
            raise TypeError(
                f"a tree's name must be a string, not {type(name).__name__}\n"
                'Give several files as one list: sr.from_root(["a.root", "b.root"], "Events").'
            )
    return [(url, name or tree) for url, name in pairs]
