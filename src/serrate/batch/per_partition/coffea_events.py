"""coffea's own events, for a schema that has no twin, or where Serrate's do not serve."""

from __future__ import annotations

import contextlib
import threading
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from serrate.batch.partitions import RowRange
from serrate.io.errors import reading
from serrate.io.files import storage
from serrate.io.files.paths import File


class CoffeaEvents(threading.local):
    """Makes events. A thread keeps its last ROOT file open, since trees are slow to parse."""

    _last: tuple[File, Any] | None = None

    @contextlib.contextmanager
    def of(
        self,
        rows: RowRange,
        schema: type,
        is_root: bool,
        metadata: Mapping[str, Any],
        log: list[Any],
    ) -> Iterator[Any]:
        """Give the events of some rows. coffea adds to ``log`` the columns that it reads."""
        from coffea.nanoevents import NanoEventsFactory

        file = rows.file
        options = {
            "schemaclass": schema,
            "metadata": metadata,
            "mode": "virtual",
            "access_log": log,
        }
        options |= {"entry_start": rows.start, "entry_stop": rows.stop}
        with contextlib.ExitStack() as stack:
            with reading(file.name):
                opened = self._root(file) if is_root else stack.enter_context(_parquet(file))
            try:
                if is_root:
                    yield NanoEventsFactory.from_root(
                        opened, treepath=file.tree, **options
                    ).events()
                else:
                    yield NanoEventsFactory.from_parquet(opened, **options).events()
            except Exception as error:
                if not _is_from_reading(error):
                    raise
                self._last = None
                with reading(file.name):
                    raise
        file.require_unchanged()

    def partition_key(self, rows: RowRange) -> str:
        """Return coffea's name for some rows of a ROOT file."""
        from coffea.nanoevents.util import tuple_to_key

        with reading(rows.file.name):
            opened = self._root(rows.file)
            tree = opened.key(rows.file.tree).object_path
        return str(tuple_to_key((str(opened.file.uuid), tree, f"{rows.start}-{rows.stop}")))

    def _root(self, file: File) -> Any:
        import uproot

        if self._last is None or self._last[0] != file:
            if self._last is not None:
                self._last[1].close()
            url, options = storage.url_of(file.system, file.path), file.system.storage_options
            self._last = file, uproot.open({url: None}, array_cache=None, **options)
        return self._last[1]


class FactoryStandIn:
    """``events.attrs["@events_factory"]``, from whose key analyses name each chunk's files."""

    def __init__(self, events: CoffeaEvents, rows: RowRange) -> None:
        self._events, self._rows = events, rows

    @property
    def _partition_key(self) -> str:
        return self._events.partition_key(self._rows)


def _parquet(file: File) -> Any:
    return file.system.open(file.path, "rb")


def _is_from_reading(error: Exception) -> bool:
    """Return whether an error arose where coffea fetches a column, and not in the analysis."""
    modules = [x.f_globals.get("__name__", "") for x, _ in traceback.walk_tb(error.__traceback__)]
    is_fetching = any(name.startswith("coffea.nanoevents.mapping") for name in modules)
    return is_fetching and not modules[-1].startswith(("coffea", "awkward"))
