"""The domain of an array that was concatenated from several sources.

A node's *domain* says whose partitions it is computed over. Concatenating a source of 3 partitions
with one of 2 moves no data: the result's domain is a `Chain` of 5 partitions.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any


class Chain:
    """The partitions of several domains, one after another. The domain None is one partition.

    Attributes:
        links: The sources, in order. A chain among the domains gives its own links.
        widths: How many links each domain gave.
    """

    def __init__(self, domains: Sequence[Any]) -> None:
        groups = [links_of(domain) for domain in domains]
        self.links = tuple(link for group in groups for link in group)
        self.widths = tuple(len(group) for group in groups)
        self.npartitions = sum(map(npartitions_of, domains))
        tokens = [None if domain is None else domain.token for domain in domains]
        self.token = hashlib.blake2b(repr(tokens).encode(), digest_size=16).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chain) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __repr__(self) -> str:
        return f"<chain {self.token}>"


def links_of(domain: Any) -> tuple[Any, ...]:
    """Return the sources of a chain, or any other domain alone."""
    return domain.links if isinstance(domain, Chain) else (domain,)


def npartitions_of(domain: Any) -> int:
    """Return the number of partitions in a domain."""
    return 1 if domain is None else int(domain.npartitions)
