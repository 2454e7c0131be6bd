"""`sr.physics.CorrectionSet`."""

from __future__ import annotations

import difflib
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import fsspec

from serrate.physics.corrections.correction import CompoundCorrection, Correction
from serrate.physics.corrections.document import Place

Named = TypeVar("Named", Correction, CompoundCorrection)


class _ByName(Mapping[str, Named]):
    def __init__(self, items: Place, read: Callable[[Place], Named]) -> None:
        self._corrections: dict[str, Named] = {}
        for item in items.items():
            correction = read(item)
            if self._corrections.setdefault(correction.name, correction) is not correction:
                raise item["name"].fault(f"another correction is already named {correction.name!r}")

    def __getitem__(self, name: str) -> Named:
        if name not in self._corrections:
            nearest = difflib.get_close_matches(str(name), self._corrections, cutoff=0)
            raise KeyError(f"there is no correction {name!r}; the nearest names are {nearest}")
        return self._corrections[name]

    def __contains__(self, name: object) -> bool:
        return name in self._corrections

    def __iter__(self) -> Iterator[str]:
        return iter(self._corrections)

    def __len__(self) -> int:
        return len(self._corrections)


class CorrectionSet(_ByName[Correction]):
    """The corrections of a file in correctionlib's schema 2, by name.

    >>> corrections = sr.physics.CorrectionSet.from_string('''{"schema_version": 2, "corrections": [
    ...     {"name": "sf", "version": 1, "inputs": [{"name": "pt", "type": "real"}],
    ...      "output": {"name": "weight", "type": "real"},
    ...      "data": {"nodetype": "binning", "input": "pt", "edges": [20, 50, 100],
    ...               "content": [0.9, 1.1], "flow": "clamp"}}]}''')
    >>> corrections["sf"].evaluate(sr.Array([[25.0, 300.0], [], [60.0]])).to_list()
    [[0.9, 1.1], [], [1.1]]
    """

    schema_version: int
    description: str
    compound: Mapping[str, CompoundCorrection]
    """The compound corrections, by name."""

    def __init__(self, document: Place) -> None:
        self.schema_version = document["schema_version"].of(int)
        if self.schema_version != 2:
            raise document["schema_version"].expected("2")
        self.description = document.get("description", "").of(str)
        super().__init__(document["corrections"], Correction)
        stacks = document.get("compound_corrections", [])
        self.compound = _ByName(stacks, lambda place: CompoundCorrection(place, self))

    @classmethod
    def from_file(cls, filename: str | os.PathLike[str]) -> CorrectionSet:
        """Read a path or a URL. One that ends in ``.gz`` is decompressed."""
        name = os.fspath(filename)
        with fsspec.open(name, compression="infer") as file:
            try:
                text = file.read()
            except (OSError, EOFError, zlib.error) as error:
                raise ValueError(
                    f"{name} cannot be read: {error}\nFetch it again, or correct its extension."
                ) from error
        return cls(Place.load(text, name))

    @classmethod
    def from_string(cls, data: str) -> CorrectionSet:
        """Read JSON text."""
        return cls(Place.load(data.removeprefix("\ufeff"), "the text"))

    def __repr__(self) -> str:
        return f"<CorrectionSet of {len(self)} corrections and {len(self.compound)} compound ones>"
