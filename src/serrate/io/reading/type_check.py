"""Checking each file against the array's type, and each chunk for consistent lengths.

Compiled kernels trust both the array's type and the lengths of their buffers: given data of another
type, they would make up zeros. But a file may be narrower than that type, may not have been looked
at when the type was chosen, or may be damaged. So all that is read from a file, in any format, is
checked and converted here first.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from serrate.execution.skipping.bounds import ONE, Bounds
from serrate.execution.skipping.screen import Statistics
from serrate.io.copied import Copied
from serrate.io.errors import UnreadableFileError, WrongTypeError, reading
from serrate.io.reading.exact_cast import cast_bounds, exact_cast
from serrate.io.schema.unify import kind_of_type
from serrate.io.stored import CODED_ROLES, StoredFile, inner_names, inner_types
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import TAG, BufferKey, Buffers, Items, Path
from serrate.layouts.types import (
    LeafType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnknownType,
    required,
)

_ROLE_DTYPES = {"counts": INDEX, "valid": BOOL, "tags": TAG}
_ABSENT = OptionType(UnknownType())
"""Stands for the type of a field that a file lacks. It is known by its identity."""
HAS_VALUES = "has values where the array's type is unknown"
_WOULD_BE_LOST = "is not in the array's type, and so would be lost"
_KEEP_AS_OPTION = 'To keep it, pass scan="all".'
_KEEP_WITH_DEFAULT = 'To keep it, pass scan="all", and in defaults= a value for the other files.'
_NO_COMMON_TYPE = "Read such files apart, or leave the column out of the computation."


class Rules(NamedTuple):
    """What a source allows of its files.

    Attributes:
        absent_is_missing: Whether a field that a file lacks is None, if its type allows that.
        remedy: What to do about a file that needs a wider type.
    """

    absent_is_missing: bool
    remedy: str


class TypeCheck:
    """Checks that one file can supply some buffers of the expected type, and converts them.

    Only the columns on the paths to those buffers are compared, and where types cannot decide,
    values do. So a nullable column fits a type with no option as long as it holds no null. If the
    file lacks one of the ``made_up`` records, it is taken to have it, with no fields.

    Attributes:
        found: The file's own type for those columns.
        keys: The buffers to ask the file for.
    """

    def __init__(
        self,
        stored: StoredFile,
        found: Type,
        expected: Type,
        keys: Iterable[BufferKey],
        rules: Rules,
        made_up: Collection[Path],
        collections: Mapping[Path, str],
    ) -> None:
        self._made_up, self._collections = made_up, collections
        self._stored, self.found, self._expected, self._rules = stored, found, expected, rules
        self.keys: dict[BufferKey, None] = {}
        # For each wanted buffer: its dtype, and the file's key for it or the value to fill it with.
        self._sources: dict[BufferKey, tuple[DType, BufferKey | int]] = {}
        self._never_missing: set[BufferKey] = set()
        self._must_be_zero: list[BufferKey] = []
        self._places: dict[Path, tuple[Path, Type, Type]] = {}
        for key in sorted(keys, key=lambda key: len(key.path)):
            self._match(key)

    def _place(self, path: Path) -> tuple[Path, Type, Type]:
        """Compare the types on the way to a path. Return the file's own path, and both types."""
        if path in self._places:
            return self._places[path]
        own: Path = ()
        expected, found = self._expected, self.found
        if path:
            (own, expected, found), component = self._place(path[:-1]), path[-1]
            expected, inner = inner_types(expected)[component], inner_types(found)
            if isinstance(component, Items) and inner:
                (component,) = inner
            own = (*own, component)
            if isinstance(required(found), UnknownType):
                found = UnknownType()
            else:
                found = inner[component] if component in inner else self._absent(own, expected)
        self._compare(own, expected, found)
        self._places[path] = own, expected, found
        return own, expected, found

    def _match(self, key: BufferKey) -> None:
        """Note what must be read for a buffer."""
        own, expected, found = self._place(key.path)
        content, lists = required(expected), required(found)
        source: BufferKey | int = BufferKey(own, key.role)
        if key.role == "valid" and not isinstance(found, OptionType):
            source = True
        elif found is _ABSENT or (key.role != "valid" and isinstance(lists, UnknownType)):
            source = 0  # A column of nothing but nulls has no buffers but its mask.
        elif key.role == "counts" and isinstance(lists, RegularType):
            source = lists.size
        if isinstance(source, BufferKey):
            self.keys[source] = None
        if key.role == "data" and isinstance(content, LeafType):
            self._sources[key] = content.dtype, source
        else:
            self._sources[key] = _ROLE_DTYPES[key.role], source
        if key.role in ("valid", "counts"):
            ours, theirs = (
                x if key.role == "valid" else next(iter(x.children), x) for x in (content, lists)
            )
            if has_no_values(ours) and not has_no_values(theirs):
                self._must_be_zero.append(key)

    def _compare(self, path: Path, expected: Type, found: Type) -> None:
        """Refuse a file whose type is of another kind at one place."""
        if isinstance(found, OptionType) and not isinstance(expected, OptionType):
            self._never_missing.add(BufferKey(path, "valid"))
            self.keys[BufferKey(path, "valid")] = None
        ours, theirs = required(expected), required(found)
        if isinstance(ours, UnknownType) or isinstance(theirs, UnknownType):
            return
        is_other_kind = kind_of_type(ours) != kind_of_type(theirs)
        is_other_size = isinstance(ours, RegularType) and ours.size != getattr(theirs, "size", None)
        if is_other_kind or is_other_size:
            fault = f"is {found}, but the array's type has {expected}"
            self.refuse(path, fault, _NO_COMMON_TYPE if is_other_kind else None)

    def _absent(self, path: Path, expected: Type) -> Type:
        if len(path) == 1 and (reason := self._stored.refused.get(str(path[0]))):
            self.refuse(path, f"cannot be held: {reason}", _NO_COMMON_TYPE)
        if path in self._made_up:
            return RecordType({})
        if not (self._rules.absent_is_missing and isinstance(expected, OptionType)):
            name = BufferKey(path, "data").column
            remedy = f"Give the reader a value for it, defaults={{{name!r}: ...}}, or leave it out."
            if collection := self._collections.get(path):
                whole = f"If its whole collection is absent, pass defaults={{{collection!r}: []}}."
                is_counter = isinstance(required(expected), LeafType)
                remedy = whole if is_counter else f"{remedy} {whole}"
            self.refuse(path, "is absent", remedy)
        return _ABSENT

    def require_no_other_fields(self, copied: Copied, columns: Collection[str]) -> None:
        """Refuse a file, with some ``columns``, that has a field which a copy would lose."""
        others: dict[Path, Iterable[str]] = {(x,): self._names_in(x) for x in sorted(columns)}
        for path in copied.records:
            expected, found = self._expected, self.found
            for component in path:
                expected, inner = inner_types(expected)[component], inner_types(found)
                own = next(iter(inner), component) if isinstance(component, Items) else component
                found = inner.get(own, _ABSENT)
            for name, content in inner_types(found).items():
                if name not in inner_types(expected):
                    others[*path, name] = inner_names(content)
        for path, names in others.items():
            if copied.would_lose(path, names):
                keep = _KEEP_AS_OPTION if self._rules.absent_is_missing else _KEEP_WITH_DEFAULT
                remedy = f"{keep} To leave it out, name the others in columns=."
                self.refuse(path, _WOULD_BE_LOST, remedy)

    def _names_in(self, column: str) -> Iterator[str]:
        """Yield the dotted names within a column. Finding its type waits until one is taken."""
        with reading(self._stored.file.name):
            for content in inner_types(self._stored.row_type([column])).values():
                yield from inner_names(content)

    def refuse(self, path: Path, fault: str, remedy: str | None = None) -> NoReturn:
        """Raise the error for a column that does not fit."""
        column = BufferKey(path, "data").column
        what = f"column {column!r}" if column else "the data"
        raise WrongTypeError(
            f"{what} of {self._stored.file.name} {fault}\n{remedy or self._rules.remedy}"
        )

    def admit(self, rows: int, buffers: Buffers) -> Buffers:
        """Return a chunk's buffers in the expected dtypes, with their lengths checked."""
        for key in self._never_missing.intersection(buffers):
            self.refuse(key.path, "has missing values, which the array's type does not allow")
        lengths: dict[Path, int] = {(): rows}
        admitted: Buffers = {}
        checked: dict[int, Path] = {}
        length = functools.partial(length_at, lengths, admitted)
        coded = {key.path for key in buffers if key.role == "codes"}
        for key, (dtype, source) in self._sources.items():
            if coded and key.role == "data" and key.path[:-1] in coded:
                continue
            if key.role == "counts" and key.path in coded:
                own = [key._replace(role=role) for role in CODED_ROLES]
                admitted |= {each: buffers[each] for each in own}
                if len(buffers[own[0]]) != length(key.path):
                    self._corrupt(key, f"has {len(buffers[own[0]])} values, not {length(key.path)}")
                continue
            if not isinstance(source, BufferKey):
                if source is not True:
                    admitted[key] = np.full(length(key.path), source, dtype)
                continue
            if source not in buffers:
                if key.role == "valid":
                    continue
                self._corrupt(key, "gave no values")
            admitted[key], changed = exact_cast(buffers[source], dtype)
            if changed is not None:
                self.refuse(key.path, f"has the value {changed}, which {dtype} cannot hold exactly")
            buffer = admitted[key]
            if len(buffer) != length(key.path):
                self._corrupt(key, f"has {len(buffer)} values, not {length(key.path)}")
            if key.role != "counts":
                continue
            # The columns of a collection may all come with one buffer of counts.
            if (first := checked.setdefault(id(buffer), key.path)) == key.path:
                require_counts(buffer, self._stored.file.name, key.column)
            else:
                lengths[*key.path, Items()] = length((*first, Items()))
        for key in self._must_be_zero:
            if admitted[key].any() if key in admitted else length(key.path):
                self.refuse(key.path, HAS_VALUES)
        return admitted

    @property
    def needs_all_rows(self) -> bool:
        """Whether a cut may have been worked out from a type that the file's values contradict."""
        return bool(self._must_be_zero)

    def statistics(self, keys: Iterable[BufferKey], starts: Sequence[int]) -> list[Statistics]:
        """Return what `StoredFile.statistics` does, but of the buffers that `admit` gives."""
        sources = {key: self._sources[key] for key in keys}
        stored = {key: x for key, (_, x) in sources.items() if isinstance(x, BufferKey)}
        # A null that the type does not allow must be read, to be refused.
        masks = {
            key: [x for x in self._never_missing if own.path[: len(x.path)] == x.path]
            for key, own in stored.items()
        }
        filled = {
            key: Bounds(int(x), int(x))
            for key, (_, x) in sources.items()
            if isinstance(x, int) and key.role == "valid"
        }
        wanted = [*dict.fromkeys([*stored.values(), *(x for own in masks.values() for x in own)])]
        dtypes = {
            key: getattr(required(self._place(key.path)[2]), "dtype", None)
            for key in stored
            if key.role == "data"
        }

        def admitted(found: Statistics) -> Statistics:
            known: dict[BufferKey, Bounds | bytes] = dict(filled)
            for key, own in stored.items():
                value = found.get(own)
                if isinstance(value, Bounds) and (dtype := dtypes.get(key)) is not None:
                    value = cast_bounds(value, dtype, sources[key][0])
                if value is not None and all(found.get(x) == ONE for x in masks[key]):
                    known[key] = value
            return known

        return [*map(admitted, self._stored.statistics(self.found, wanted, starts))]

    def _corrupt(self, key: BufferKey, fault: str) -> NoReturn:
        raise UnreadableFileError(self._stored.file.name, f"column {key.column!r} {fault}")


def has_no_values(type: Type) -> bool:
    """Return whether no item can be of a type, since a required part of it is unknown."""
    if isinstance(type, RecordType) or (isinstance(type, RegularType) and type.size):
        return any(map(has_no_values, type.children))
    return isinstance(type, UnknownType)


def unknown_paths(type: Type, path: Path = ()) -> set[Path]:
    """Return the places in a type that are unknown."""
    below = (unknown_paths(x, (*path, k)) for k, x in inner_types(type).items())
    return {path} if isinstance(required(type), UnknownType) else set().union(*below)


def length_at(known: dict[Path, int], buffers: Buffers, path: Path) -> int:
    """Return the number of items at a path, and add it to the ``known`` lengths."""
    # As a closure, this would refer to itself and keep the buffers until a garbage collection.
    if path not in known:
        above, component = path[:-1], path[-1]
        if component == Items():
            known[path] = int(buffers[BufferKey(above, "counts")].sum())
        else:
            size = component.size if isinstance(component, Items) else None
            known[path] = length_at(known, buffers, above) * (1 if size is None else size)
    return known[path]


def require_counts(counts: NDArray[np.int64], file: str, column: str) -> None:
    """Refuse list lengths that are negative, or so large that their sum might overflow."""
    # Seen as unsigned, a negative count is huge, so one maximum checks both limits.
    if counts.view(np.uint64).max(initial=0) > np.iinfo(INDEX).max // max(len(counts), 1):
        raise UnreadableFileError(file, f"column {column!r} gives a list an impossible length")
