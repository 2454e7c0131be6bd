"""Reading the JSON or YAML file that holds a fileset."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import fsspec
import yaml

from serrate.io.files.paths import PathLike


def load(path: PathLike) -> Any:
    """Return what a file holds. A key that is given twice is an error."""
    url = os.fspath(path)
    match = re.search(r"\.(json|ya?ml)(\.gz)?$", url, re.IGNORECASE)
    if match is None:
        raise ValueError(
            f"cannot tell the format of the fileset {url}\nEnd its name in .json, .yaml or .yml."
        )
    with fsspec.open(url, compression="infer", expand=False) as file:
        data = file.read()
    try:
        text = data.decode("utf-8-sig")
        if match[1].lower() == "json":
            return json.loads(text, object_pairs_hook=_unique)
        return yaml.load(text, _Loader)
    except UnicodeDecodeError:
        raise ValueError(f"the fileset {url} is not UTF-8 text\nSave it as UTF-8.") from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        fault = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise ValueError(f"cannot read the fileset {url}: {fault}\nCorrect the file.") from None


def _unique(pairs: Sequence[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is listed twice")
    return mapping


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node: yaml.MappingNode = super().compose_mapping_node(anchor)
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        _unique([(key.value, None) for key in keys])
        for key in keys:
            # A dataset named 2018 or "no" is still named by text.
            if not key.tag.endswith(":merge") and self._depth == 0:
                key.tag = "tag:yaml.org,2002:str"
        return node

    _depth = -1

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        try:
            return super().compose_node(parent, index)
        finally:
            self._depth -= 1


# YAML 1.1 takes a cross-section such as 1e-3 or 2.5e4 for text. YAML 1.2 and JSON do not.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+.0123456789"),
)
