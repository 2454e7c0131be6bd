"""Which files some lazy rows are drawn from, as opposed to files that are only consulted.

``events[~sr.isin(events.event, other.event)]`` reads the files of ``other``, but has none of their
rows. ``events.partitions[:2]`` is drawn from only two of its source's partitions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from serrate.execution.exchange.source import ExchangedSource
from serrate.execution.sources.repartitioned import RepartitionedSource
from serrate.io.reading.source import FileSource
from serrate.io.writing.collisions import sources_read_by
from serrate.ir.chain import links_of, npartitions_of
from serrate.ir.node import Node

_Shares = Sequence[Fraction]


def row_origins(length: Node) -> dict[FileSource, _Shares]:
    """Return the sources of some rows, with the share of each partition that was drawn on.

    A selection leaves a share as it is. It is above 1 for a partition that is used twice.
    """
    total: dict[FileSource, _Shares] = {}
    for source, shares in _origins(length, [Fraction(1)] * npartitions_of(length.domain)):
        earlier = total.get(source, [Fraction(0)] * len(shares))
        total[source] = [a + b for a, b in zip(earlier, shares, strict=True)]
    return total


def _origins(length: Node, shares: _Shares) -> Iterator[tuple[FileSource, _Shares]]:
    if length.domain is None:  # The rows were gathered, so they no longer say where from.
        yield from ((x, [shares[0]] * x.npartitions) for x in sources_read_by([length]))
        return
    at = 0
    for link in links_of(length.domain):
        yield from _of_source(link, shares[at : at + npartitions_of(link)])
        at += npartitions_of(link)


def _of_source(source: Any, shares: _Shares) -> Iterator[tuple[FileSource, _Shares]]:
    if isinstance(source, FileSource):
        yield source, shares
    elif isinstance(source, RepartitionedSource):
        yield from _origins(source.upstream(())[0], source.old_shares(shares))
    elif isinstance(source, ExchangedSource):
        # Any new partition may have rows of any old one. The second side is only looked up in.
        side, share = source.sides[0], sum(shares, Fraction(0)) / len(shares)
        yield from _origins(side.nodes[0], [share] * side.npartitions)
