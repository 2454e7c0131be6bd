"""A hash of what some nodes compute. It names dask's keys and a checkpoint's entries."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable, MutableMapping, Sequence

from serrate.ir.node import Constant, Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program, walk

_known: MutableMapping[Node, bytes] = weakref.WeakKeyDictionary()


def digest_of(
    outputs: Sequence[Node],
    context: object = None,
    spell_call: Callable[[Opaque], object] | None = None,
) -> str:
    """Return a hash of some nodes and of the repr of a context. Source lines play no part.

    An opaque call is hashed by its token, which can differ from process to process. For a hash that
    is the same in every process, give a ``spell_call`` whose result's repr identifies the function.
    """
    known = _known if spell_call is None else {}

    def spelling(param: object) -> object:
        match param:
            case Constant():
                return param.key
            case Program():
                return digest_of(param.outputs, None, spell_call)
            case Opaque() if spell_call is not None:
                return spell_call(param)
        return param

    def hashed(head: object, nodes: Sequence[Node]) -> bytes:
        parts = [repr(head).encode(), *[known[node] for node in nodes]]
        return hashlib.blake2b(b"".join(parts), digest_size=16).digest()

    for node in walk(outputs, known.__contains__):
        if node not in known:
            params = [x if type(x) is str else spelling(x) for x in node.params]
            known[node] = hashed((node.op, params, node.dtype.str, len(node.args)), node.operands)
    return hashed(context, outputs).hex()
