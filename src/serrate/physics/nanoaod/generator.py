"""Generated particles, and their family tree.

Each relation is worked out for all the particles of an event, as positions in their list. Any
selection of the particles then looks its own up.
"""

# The names are coffea's.
# ruff: noqa: N802, N815

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics._references import collection, reference
from serrate.physics.vectors import Candidate, LorentzVector

_DOUBLINGS = 8
MAX_COPIES = 2**_DOUBLINGS
"""How many times in a row a particle may be its own parent's copy."""


def _relation(find: Callable[[Any], Any], doc: str) -> property:
    """Return a property, given a function from all the particles to their relatives."""

    def with_relatives(events: Any) -> Any:
        particles = collection(events, "GenPart")
        return sr.with_field(particles, find(particles), "relatives")

    return property(lambda self: sr.follow(self, with_relatives)["relatives"], doc=doc)


def _parents(particles: Any) -> Any:
    """Return the position of each particle's parent, or -1."""

    def numbered(events: Any) -> Any:
        return sr.with_field(events["GenPart"], sr.local_index(events["GenPart"]), "position")

    return sr.fill_none(sr.follow(particles, numbered, "genPartIdxMother")["position"], -1)


def _is_copy(particles: Any, parents: Any) -> Any:
    kinds = particles["pdgId"]
    return (parents >= 0) & (kinds[np.maximum(parents, 0)] == kinds)


def _first_copies(particles: Any, parents: Any) -> Any:
    """Return where each particle's chain of copies starts. Each step jumps twice as far."""
    is_copy = _is_copy(particles, parents)
    first = sr.where(is_copy, parents, sr.local_index(parents))
    for _ in range(_DOUBLINGS):
        first = first[first]
    return sr.require(
        first,
        ~is_copy[first],
        f"a generated particle with pdgId {{}} is copied more than {MAX_COPIES} times in a row",
        particles["pdgId"],
        remedy="Look for a loop in GenPart.genPartIdxMother, or step through .parent.",
    )


def _distinct_parents(particles: Any) -> Any:
    parents = _parents(particles)
    return parents[_first_copies(particles, parents)]


def _at(particles: Any, positions: Any) -> Any:
    return particles[sr.mask(positions, positions >= 0)]


def _earlier(particles: Any, positions: Any) -> Any:
    """Return the positions, with -1 for a relative listed after its particle, as in coffea."""
    listed = getattr(particles, "originalIndex", None)
    listed = sr.local_index(positions) if listed is None else listed
    return sr.where(listed[np.maximum(positions, 0)] <= listed, positions, -1)


def _children(particles: Any, parents: Any) -> Any:
    return _grouped(particles, _earlier(particles, parents))


def _grouped(particles: Any, owners: Any, last: Any = 0) -> Any:
    """Return, for each particle, those whose owner it is: in order, but with some ``last``.

    Each particle heads its own group, so one sort makes all the groups, even the empty ones.
    """
    own, is_owned = sr.local_index(owners), owners >= 0
    keys = sr.concatenate([3 * own, (3 * owners + 1 + last)[is_owned]], axis=1)
    order = sr.argsort(keys, axis=1, stable=True)
    members = sr.concatenate([own, own[is_owned]], axis=1)[order]
    sizes = sr.run_lengths(keys[order] // 3)
    return sr.unflatten(_at(particles, members), sizes, axis=1)[:, :, 1:]


def _deep_children(particles: Any) -> Any:
    any_parents = _parents(particles)
    is_start = (any_parents >= 0) & ~_is_copy(particles, any_parents)
    parents = _earlier(particles, any_parents)
    first, is_copy = _first_copies(particles, parents), _is_copy(particles, parents)
    is_dead_end = is_copy & (sr.num(_grouped(particles, parents), axis=2) == 0)
    owners = first[np.maximum(parents, 0)]
    counts = (parents >= 0) & is_start[owners] & (is_dead_end | ~is_copy)
    return _grouped(particles, sr.where(counts, owners, -1), is_dead_end)


@sr.register_behavior("GenParticle")
class GenParticle(LorentzVector):
    """A particle from the event generator."""

    FLAGS = (
        "isPrompt",
        "isDecayedLeptonHadron",
        "isTauDecayProduct",
        "isPromptTauDecayProduct",
        "isDirectTauDecayProduct",
        "isDirectPromptTauDecayProduct",
        "isDirectHadronDecayProduct",
        "isHardProcess",
        "fromHardProcess",
        "isHardProcessTauDecayProduct",
        "isDirectHardProcessTauDecayProduct",
        "fromHardProcessBeforeFSR",
        "isFirstCopy",
        "isLastCopy",
        "isLastCopyBeforeFSR",
    )
    """The meanings of the bits of ``statusFlags``, lowest first."""

    parent = reference("GenPart", "genPartIdxMother")
    distinctParent = _relation(
        lambda every: _at(every, _distinct_parents(every)),
        "The nearest ancestor with another pdgId, or None.",
    )
    children = _relation(
        lambda every: _children(every, _parents(every)), "The particles whose parent this is."
    )
    distinctChildren = _relation(
        lambda every: _children(every, _distinct_parents(every)),
        "The particles whose distinctParent this is.",
    )
    distinctChildrenDeep = _relation(
        _deep_children,
        "For a first copy with a parent: the other children of all its copies, and then those "
        "copies that have no children.",
    )

    def hasFlags(self: Any, *flags: str | Sequence[str]) -> Any:
        """Return whether all of some `FLAGS` are set. They may also be given as one list."""
        names = [x for flag in flags for x in ([flag] if isinstance(flag, str) else flag)]
        unknown = [name for name in names if name not in GenParticle.FLAGS]
        if unknown or not names:
            fault = f"there is no flag {unknown[0]!r}" if unknown else "no flag was given"
            raise ValueError(f"{fault}\nUse some of {', '.join(GenParticle.FLAGS)}.")
        bits = sum(1 << GenParticle.FLAGS.index(name) for name in set(names))
        return self["statusFlags"] & bits == bits


@sr.register_behavior("GenVisTau")
class GenVisTau(Candidate):
    """The visible products of a generated tau's decay."""

    parent = reference("GenPart", "genPartIdxMother")
