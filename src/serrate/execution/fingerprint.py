"""A name for what some nodes compute, for dask's keys."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Sequence

from serrate.execution.source import Source
from serrate.ir.node import Constant, Node
from serrate.ir.program import Program, walk

_digests: weakref.WeakKeyDictionary[Node, bytes] = weakref.WeakKeyDictionary()


def fingerprint(outputs: Sequence[Node], context: object = None) -> str:
    """Return a hash of some nodes and of the repr of a context. Each node is hashed only once."""
    for node in walk(outputs, _digests.__contains__):
        if node not in _digests:
            params = [_spelling(param) for param in node.params]
            _digests[node] = _hash((node.op, params, node.dtype.str, len(node.args)), node.operands)
    return _hash(context, outputs).hex()


def _hash(head: object, nodes: Sequence[Node]) -> bytes:
    parts = [repr(head).encode(), *[_digests[node] for node in nodes]]
    return hashlib.blake2b(b"".join(parts), digest_size=16).digest()


def _spelling(param: object) -> object:
    match param:
        case str():
            return param
        case Constant():
            return param.key
        case Source():
            return param.token
        case Program():
            return fingerprint(param.outputs)
    return param
