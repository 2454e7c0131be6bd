"""The node: one scalar or flat buffer in a program, and how it is computed.

Nodes are *interned*: asking for a node that already exists returns the existing object. So work
that is written twice is computed once, and ``a.length is b.length`` proves that two buffers are
equally long without any data.

>>> from serrate.ir import build
>>> ten = build.integer(10)
>>> build.node("arange", length=ten) is build.node("arange", length=ten)
True
"""

from __future__ import annotations

import hashlib
import threading
import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np

from serrate.ir.functions import DType
from serrate.ir.source_line import Lines, SourceLine, current_line, is_among


class Constant:
    """A private, read-only scalar or table, compared by dtype and bits."""

    __slots__ = ("key", "value")

    def __init__(self, value: Any) -> None:
        copy = np.array(value, order="C")
        copy.flags.writeable = False
        bits = copy.tobytes() if copy.ndim == 0 else hashlib.sha256(copy.view("u1").data).digest()
        self.key = (copy.dtype.str, copy.shape, bits)
        self.value: Any = copy[()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.value,)

    def __repr__(self) -> str:
        return str(self.value) if self.value.ndim == 0 else f"<table of {len(self.value)}>"


class Node:
    """One operation of a program, and its value. `serrate.ir.primitives` lists the kinds.

    Make nodes with `serrate.ir.build`, which simplifies them.

    Attributes:
        op: The name of the primitive.
        args: The nodes that the primitive is applied to.
        params: Its plain Python parameters, such as the name of a map's function.
        length: A scalar node, or None if this node is itself a scalar.
        operands: Everything that the node depends on: its arguments, then its length.
        domain: The source whose partitions each have their own value of this node, or None if
            it has one value for the whole computation.
        source: The user's line that made the node. It is no part of the node's identity.
        other_sources: Any other lines that asked for the same buffer or call.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "domain",
        "dtype",
        "length",
        "op",
        "operands",
        "other_sources",
        "params",
        "source",
    )

    op: str
    args: tuple[Node, ...]
    params: tuple[Any, ...]
    dtype: DType
    length: Node | None
    operands: tuple[Node, ...]
    domain: Hashable | None
    source: SourceLine | None
    other_sources: dict[SourceLine | None, None] | None

    def source_among(self, lines: Lines) -> SourceLine | None:
        """Return the line that asked for this node in the computation that has these ``lines``.

        Unrelated computations can share an interned node, so ``source`` may belong to another one.
        """
        candidates = (self.source, *(self.other_sources or ()))
        return next((line for line in candidates if is_among(line, lines)), None)

    def __repr__(self) -> str:
        return f"<Node {self.op} {self.dtype}{'' if self.length is None else '[]'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("pickle nodes inside a Program, which does so without recursion")


class _Origin(threading.local):
    """Overrides the source line of new nodes, so that a rebuilt node keeps the original's line.

    Unless it is ``pinned``, a new node's line is found on the call stack.
    """

    pinned = False
    source: SourceLine | None = None


class _Entry(weakref.ref[Node]):
    """An entry of the table of nodes. A `WeakValueDictionary` would double the cost of a node."""

    __slots__ = ("key", "rival")

    key: Hashable
    rival: Node


_OWN_DOMAIN = frozenset({"input", "accumulate", "fold"})
origin = _Origin()
_interned: dict[Hashable, _Entry] = {}
# Reentrant, since the garbage collector may free a node at any moment.
_lock = threading.RLock()


def intern(
    op: str, args: tuple[Node, ...], params: tuple[Any, ...], dtype: DType, length: Node | None
) -> Node:
    """Return the node with exactly these parts, making it if need be. Nothing is simplified."""
    # A key that held the operands would free a long chain by recursion, one weak-reference callback
    # inside another. A bare hash also gives the cycle collector nothing to visit.
    key: Hashable = hash((op, args, params, dtype, length))
    entry, rival = _interned.get(key), None
    node = None if entry is None else entry()
    if node is not None and not _has_parts(node, op, args, params, dtype, length):
        # A live node keeps its operands alive, so their ids are unique.
        rival, key = node, (op, params, dtype, id(length), *map(id, args))
        node = None if (entry := _interned.get(key)) is None else entry()
    if node is None:
        node = Node()
        node.op, node.args, node.params, node.dtype, node.length = op, args, params, dtype, length
        node.operands = operands = args if length is None else (*args, length)
        node.other_sources = None
        domain = None if length is None else length.domain
        if domain is None or op in _OWN_DOMAIN:
            domain = _domain(op, params, operands)
        else:
            for arg in args:
                if arg.domain is not domain and arg.domain is not None:
                    _domain(op, params, operands)
        node.domain = domain
        node.source = origin.source if origin.pinned else current_line()
        entry = _Entry(node, _forget)
        entry.key = key
        if rival is not None:
            entry.rival = rival  # While the rival lives, a search still leads here.
        if _interned.setdefault(key, entry) is not entry:
            # Another thread has come first, or has freed a node and not yet said so.
            with _lock:
                is_free = _interned.setdefault(key, entry)() is None
                if is_free:
                    _interned[key] = entry
            if not is_free:
                return intern(op, args, params, dtype, length)
        return node
    if op == "check" or not (origin.pinned or (length is None and op != "call")):
        line = origin.source if origin.pinned else current_line()
        if op == "check":
            # An error should name the line that asked last, not one from an earlier notebook cell.
            node.source, line = line, node.source
        if line != node.source:
            node.other_sources = node.other_sources or {}
            node.other_sources[line] = None
    return node


def _has_parts(
    node: Node, op: str, args: tuple[Node, ...], params: Any, dtype: DType, length: Node | None
) -> bool:
    return (node.op, node.args, node.params, node.dtype, node.length) == (
        op,
        args,
        params,
        dtype,
        length,
    )


def _forget(entry: _Entry, table: dict[Hashable, _Entry] = _interned, lock: Any = _lock) -> None:
    # The table and the lock are bound here because nodes outlive the module's globals at exit.
    with lock:
        if table.get(entry.key) is entry:
            del table[entry.key]


def _domain(op: str, params: tuple[Any, ...], operands: tuple[Node, ...]) -> Hashable | None:
    if op == "input":
        source: Hashable = params[0]
        return source
    domain: Hashable | None = None
    if op not in ("accumulate", "fold"):
        for operand in operands:
            own = operand.domain
            if domain is None:
                domain = own
            elif own is not domain and own not in (None, domain):
                raise AssertionError(f"{op} joins two sources whose rows were never aligned")
    return domain
