"""The sums of each dataset's ``Runs`` trees, kept true to the events that are processed.

Workers read the trees before the analysis is called, and the sums join each dataset's metadata. A
tree counts a whole file, so a file that turns out to be bad in part is left out altogether, and
its dataset is run again with the sums of the others. The same goes for a skim that carries them.
"""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from serrate.array.array import Array
from serrate.batch.fileset.datasets import Dataset, Steps
from serrate.batch.options import Options
from serrate.batch.result import Failure
from serrate.batch.scan import Scan
from serrate.execution.lazy_pickle import LazyPickle
from serrate.io.errors import MissingTreeError, UnreadableFileError, reading
from serrate.io.files.paths import File
from serrate.io.root.format import ROOT
from serrate.io.root.shares import Shares, added, shares_of
from serrate.io.root.small_tree import find_tree, read_tree
from serrate.io.stored import Open

_TREE = "Runs"
_FILES_IN_A_TASK = 8
_IN_PART = "the rest of it is left out too, since its Runs tree counts all of its events"


class FileSums(NamedTuple):
    """What one file has towards the sums.

    Attributes:
        terms: For each sum, a value for each row of the tree, or else why the file has none.
    """

    terms: Mapping[str, list[Any] | str]
    shares: Shares


class Sums:
    """The files' terms, from which a dataset's sums are made for whichever files are left.

    Attributes:
        totals: The sums of each dataset, as last given to it.
    """

    def __init__(self, options: Options) -> None:
        self._options = options
        self._files: dict[str, dict[str, FileSums]] = {}
        self.totals: dict[str, dict[str, Any]] = {}

    def read(
        self, datasets: Sequence[Dataset], scans: Sequence[Scan], on_workers: Callable[..., Any]
    ) -> tuple[list[Dataset], list[Scan]]:
        """Return the datasets with their sums, and the scans without the files that are bad."""
        if not self._options.sums:
            return list(datasets), list(scans)
        groups = [
            (dataset.name, scan, k)
            for dataset, scan in zip(datasets, scans, strict=True)
            if scan.columns is not None and scan.columns.open().format.name == ROOT.name
            for k in range(0, len(scan.files), _FILES_IN_A_TASK)
        ]
        work = [_work(scan, k, self._options) for _, scan, k in groups]
        bad: dict[str, dict[str, str]] = {dataset.name: {} for dataset in datasets}
        results = on_workers(_read_sums, work) if work else []
        for (name, _, _), found in zip(groups, results, strict=True):
            bad[name] |= {k: x for k, x in found.items() if isinstance(x, str)}
            sound = {k: x for k, x in found.items() if not isinstance(x, str)}
            self._files.setdefault(name, {}).update(sound)
        pairs = [self._without(x, y, bad[x.name], ()) for x, y in zip(datasets, scans, strict=True)]
        self._warn_of_absent()
        # As after a scan, a dataset with no sound file is not run.
        return [x for x, _ in pairs], [x if x.files else x._replace(columns=None) for _, x in pairs]

    def matched(self, dataset: Dataset, scan: Scan) -> tuple[Dataset, Scan]:
        """Return a dataset with the sums of just the files that a later scan has kept."""
        return (
            self._without(dataset, scan, {}, ()) if dataset.name in self._files else (dataset, scan)
        )

    def after(
        self, dataset: Dataset, scan: Scan, failures: Sequence[Failure], carries_trees: bool
    ) -> tuple[Dataset, Scan] | None:
        """Return what to run again, if a run has skipped rows that a ``Runs`` tree counts."""
        new = [x for x in failures if x not in scan.failures]
        partitions = Counter(each.file.name for each in scan.partitions()) if new else Counter()
        failed = Counter(each.file for each in new)
        in_part = {name for name in failed if failed[name] < partitions[name]}
        if not ((new and self.totals.get(dataset.name)) or (in_part and carries_trees)):
            return None
        # A file that cannot be opened has one failure for all of its partitions.
        in_part -= {each.file for each in new if each.start is None}
        return self._without(dataset, scan, dict.fromkeys(sorted(in_part), _IN_PART), new)

    def _without(
        self, dataset: Dataset, scan: Scan, bad: Mapping[str, str], failures: Sequence[Failure]
    ) -> tuple[Dataset, Scan]:
        """Leave out some files: those that have ``failures``, and others for a reason."""
        known = self._files.get(dataset.name, {})
        gone = {*bad, *(each.file for each in failures)}
        files = {
            x.name: known[x.name] for x in scan.files if x.name in known and x.name not in gone
        }
        reasons = dict(bad)
        while lacking := self._lacking_siblings(dataset.name, files):
            reasons |= lacking
            files = {name: each for name, each in files.items() if name not in lacking}
        gone |= reasons.keys()
        kept = [k for k, file in enumerate(scan.files) if file.name not in gone]
        more = [Failure(dataset.name, name, None, None, why) for name, why in reasons.items()]
        scan = scan._replace(
            files=[scan.files[k] for k in kept],
            steps=[scan.steps[k] for k in kept],
            parts=[scan.parts[k] for k in kept],
            failures=[*scan.failures, *failures, *more],
        )
        return self._with_totals(dataset, files), scan

    def _lacking_siblings(self, dataset: str, files: Mapping[str, FileSums]) -> dict[str, str]:
        """Return the parts of a skim that are here without the others of their source, and why."""
        if all(isinstance(x, str) for each in files.values() for x in each.terms.values()):
            return {}
        lacking: dict[str, str] = {}
        for source, share in added(each.shares for each in files.values()).items():
            if share == 1:
                continue
            names = [name for name, each in files.items() if source in each.shares]
            if share > 1:
                raise ValueError(
                    f"the dataset {dataset!r} has several skims of {source}, such as {names[0]}, "
                    "so its sums would count that file twice\nGive each skim a dataset of its own."
                )
            reason = f"the skim's files cover only {float(share):.1%} of {source}"
            if not self._options.skips:
                raise ValueError(
                    f"the sums of the dataset {dataset!r} would be wrong, since {reason}\n"
                    "List all the parts of a skim that was made from whole files, or pass "
                    f'on_bad_file="skip" to leave out those like {names[0]}.'
                )
            lacking |= dict.fromkeys(names, f"{reason}, so its sums would be wrong")
        return lacking

    def _with_totals(self, dataset: Dataset, files: Mapping[str, FileSums]) -> Dataset:
        earlier = self.totals.get(dataset.name, {})
        totals = {} if files else {name: _zero(total) for name, total in earlier.items()}
        for name in self._options.sums if files else ():
            terms = {file: each.terms[name] for file, each in files.items()}
            lacking = [file for file, own in terms.items() if isinstance(own, str)]
            if not lacking:
                totals[name] = _total(name, [x for own in terms.values() for x in own])
            elif len(lacking) < len(terms):
                raise ValueError(
                    f"only some files of the dataset {dataset.name!r} have the sum {name!r}: in "
                    f"{lacking[0]}, {terms[lacking[0]]}\nGive such files a dataset of their own."
                )
        for name in totals.keys() & dataset.metadata.keys() - earlier.keys():
            raise ValueError(
                f"{name!r} is both a sum and in the metadata of the dataset {dataset.name!r}\n"
                f'Give the sum another name: sums={{"other": ...}}.'
            )
        self.totals[dataset.name] = totals
        return dataset._replace(metadata={**dataset.metadata, **totals})

    def _warn_of_absent(self) -> None:
        """Collisions have no sums, so only one that no dataset has is likely to be a mistake."""
        files = [each for own in self._files.values() for each in own.values()]
        for name in self._options.sums:
            if not any(name in totals for totals in self.totals.values()):
                reason = files[0].terms[name] if files else "there is no sound ROOT file"
                warnings.warn(f"no dataset has the sum {name!r}: {reason}", RuntimeWarning, 5)


def _zero(total: Any) -> Any:
    return [*map(_zero, total)] if isinstance(total, list) else type(total)()


def _total(name: str, terms: Sequence[Any]) -> Any:
    """Add numbers, or lists item by item, with a result that does not depend on their order."""
    if terms and all(isinstance(term, list) for term in terms):
        if len(lengths := {len(term) for term in terms}) > 1:
            raise ValueError(
                f"the sum {name!r} is of lists of {min(lengths)} and of {max(lengths)} items\n"
                "Take the items that all have, or give such files datasets of their own."
            )
        return [_total(name, items) for items in zip(*terms, strict=True)]
    if not all(isinstance(term, int | float) for term in terms):
        raise TypeError(
            f"the sum {name!r} is not of numbers\nGive a number, or a list of them, for each row."
        )
    return sum(terms) if terms and all(isinstance(x, int) for x in terms) else math.fsum(terms)


_Work = tuple[Open, Sequence[tuple[File, Steps | None]], Options]


def _work(scan: Scan, first: int, options: Options) -> _Work:
    assert scan.columns is not None
    own = slice(first, first + _FILES_IN_A_TASK)
    return scan.columns.open().open, [*zip(scan.files[own], scan.steps[own], strict=True)], options


def _read_sums(work: LazyPickle[_Work]) -> dict[str, FileSums | str]:
    """Return what each of some files has, or why it is skipped."""
    open, files, options = work.open()
    found: dict[str, FileSums | str] = {}
    for file, steps in files:
        try:
            found[file.name] = options.attempt(lambda: _of_file(open, file, steps, options))  # noqa: B023
        except (UnreadableFileError, MissingTreeError) as error:
            if not options.skips:
                raise
            found[file.name] = error.reason
    return found


def _of_file(open: Open, file: File, steps: Steps | None, options: Options) -> FileSums:
    if (tree := find_tree(file, _TREE)) is None:
        return FileSums(dict.fromkeys(options.sums, f"there is no {_TREE} tree"), {})
    runs = Array(read_tree(tree))
    terms = {name: _terms(name, wanted, runs) for name, wanted in options.sums.items()}
    if steps is not None and not all(isinstance(each, str) for each in terms.values()):
        with closing(open(file)) as stored, reading(file.name):
            rows = stored.rows
        if (read := sum(stop - start for start, stop in steps)) < rows:
            raise ValueError(
                f"only {read:,} of the {rows:,} rows of {file.name} are to be read, but the sums "
                f"of its {_TREE} tree are for all of them\n"
                "Read whole files: for a trial, pass max_files= and not max_rows= or steps."
            )
    return FileSums(terms, shares_of(file))


def _terms(name: str, wanted: str | Callable[[Array], Any], runs: Array) -> list[Any] | str:
    if isinstance(wanted, str):
        if wanted not in runs.fields:
            return f"the {_TREE} tree has no branch {wanted!r}"
        if runs[wanted].ndim > 1:
            raise TypeError(
                f"{wanted} has lists, which NanoAOD stores divided by genEventSumw, so their plain "
                f'sum means nothing\nGive a function: sums={{"{name}": lambda runs: '
                f"runs.{wanted} * runs.genEventSumw}}."
            )
        return list(runs[wanted].to_list())
    try:
        values = wanted(runs)
    except (AttributeError, LookupError) as error:
        return f"its function raised {type(error).__name__}: {str(error).partition(chr(10))[0]}"
    if not getattr(values, "ndim", 0) or len(values) != len(runs):
        raise TypeError(
            f"the function for the sum {name!r} must give a value for each row of {_TREE}\n"
            "Return an array such as runs.genEventSumw, without adding it up."
        )
    return list(Array(values).to_list())
