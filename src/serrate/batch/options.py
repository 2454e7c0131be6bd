"""The choices that a run is made with."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from serrate.batch.retry import retrying
from serrate.execution.settings import at_least
from serrate.io.errors import is_transient
from serrate.io.reading.options import ReadOptions
from serrate.io.schema.registry import find_schema, schema_of_class

T = TypeVar("T")

_BASE_SCHEMA = "coffea.nanoevents.schemas.base.BaseSchema"


def _full_names(cls: object) -> list[str]:
    """Return the names of a class and of its bases, or none if it is no class."""
    bases = cls.__mro__ if isinstance(cls, type) else ()
    return [f"{base.__module__}.{base.__qualname__}" for base in bases]


def _named_sums(sums: Any) -> dict[str, Any]:
    """Return ``sums=`` as a mapping from each sum's name to its branch or function."""
    sums = [] if sums is None else [sums] if isinstance(sums, str) else sums
    if isinstance(sums, Sequence) and all(isinstance(name, str) for name in sums):
        return {name: name for name in sums}
    if isinstance(sums, Mapping) and all(
        isinstance(name, str) and (isinstance(x, str) or callable(x)) for name, x in sums.items()
    ):
        return dict(sums)
    raise TypeError(
        f"sums cannot be {sums!r}\n"
        'Give branches of Runs, as ["genEventSumw"], or a dict of names to branches or functions.'
    )


@dataclasses.dataclass(frozen=True)
class Options(ReadOptions):
    """What to read, and what to do when that fails. `serrate.run` describes each field."""

    on_bad_file: str = "raise"
    retries: int = 3
    max_files: int | None = None
    max_rows: int | None = None
    tree: str | None = None
    per_partition: bool = False
    sums: Mapping[str, str | Callable[[Any], Any]] = dataclasses.field(default_factory=dict)
    coffea_schema: Any = dataclasses.field(default=None, metadata={"is_derived": True})
    """The class that ``schema=`` was, if it is one of coffea's. ``schema`` is then its twin."""

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Return checked options."""
        known = [field.name for field in dataclasses.fields(cls) if not field.metadata]
        for name in given.keys() - known:
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"Did you mean {close[0]}=?" if close else f"The options are {known}."
            raise TypeError(f"there is no option {name!r}\n{remedy}")
        if _BASE_SCHEMA in _full_names(schema := given.get("schema", "")):
            given |= {"coffea_schema": schema, "schema": schema_of_class(schema)}
        given["sums"] = _named_sums(given.get("sums"))
        options = cls(**given)
        if options.on_bad_file not in ("raise", "skip"):
            raise ValueError(
                f'on_bad_file cannot be {options.on_bad_file!r}\nUse "raise" or "skip".'
            )
        at_least(0, "retries", options.retries)
        for name in ("max_files", "max_rows"):
            if given.get(name) is not None:
                at_least(1, name, given[name])
        if options.schema is not None:
            find_schema(options.schema)
        return options

    @property
    def skips(self) -> bool:
        """Whether the run goes on without what it cannot read."""
        return self.on_bad_file == "skip"

    @property
    def lacks_twin(self) -> bool:
        """Whether only coffea can make the events. The twin of its base class is no schema."""
        is_base = _full_names(self.coffea_schema)[:1] in ([], [_BASE_SCHEMA])
        return self.schema is None and not is_base

    def behavior(self) -> Any:
        """Return the Awkward behaviours of coffea's schema, if one was given."""
        return self.coffea_schema and self.coffea_schema.behavior()

    def attempt(self, read: Callable[[], T]) -> T:
        return retrying(read, self.retries, is_transient)
