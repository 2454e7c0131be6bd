"""Running a stage on chunks whose strings come as codes into a dictionary.

`serrate.layouts.coded` marks where a program could use codes. A task asks its reader for those
columns' ``codes``, and the reader gives either these or the plain strings, chunk by chunk. The
dictionary is the same for all of a chunk's tiles, so the program takes it as parameters.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.backends.tracer import TYPETRACER
from serrate.execution.source import Chunk, Dictionary
from serrate.ir import build
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite
from serrate.layouts.buffers import BufferKey, Items, Path
from serrate.layouts.coded import Either, ReadCodes
from serrate.layouts.segments import Segments


def resolve_codes(program: Program, coded: Collection[Path]) -> Program:
    """Return a program for chunks that have codes at just some paths."""
    if not any(isinstance(x.params[0].function, Either) for x in program.select("call")):
        return program
    codes: dict[Path, Node] = {}

    def results(call: Node) -> tuple[Node, ...] | None:
        match call.params[0].function if call.op == "call" else None:
            case Either(path):
                half = len(call.args) // 2
                return call.args[:half] if path in coded else call.args[half:]
            case ReadCodes(path) if path in coded:
                return codes[path], *_dictionary(path)
        return None

    def resolve(node: Node) -> Node | None:
        if node.op in ("pick", "pick_length") and (found := results(node.args[0])):
            picked: Node = found[node.params[0]]
            return picked if node.op == "pick" else picked.length
        if node.op != "input" or not isinstance(key := node.params[-1], BufferKey):
            return None
        if key.role == "counts" and key.path in coded:
            params = (node.params[0], BufferKey(key.path, "codes"))
            codes[key.path] = build.node("input", (), params, INDEX, node.length)
            return build.take(_dictionary(key.path)[0], codes[key.path])
        if key.role == "data" and key.path and (path := key.path[:-1]) in coded:
            data = _decoded(TYPETRACER, codes[path], *_dictionary(path))[1]
            return build.typed("slice", data, build.integer(0), length=node.length)
        return None

    return rewrite(program, resolve)


def dictionary_values(chunk: Chunk) -> dict[Hashable, Any]:
    """Return the values of the parameters that stand for a chunk's dictionaries."""
    values: dict[Hashable, Any] = {}
    for path, dictionary in chunk.dictionaries.items():
        for name, buffer in zip(Dictionary._fields, dictionary, strict=True):
            values[path, name], values[path, name, "length"] = buffer, INDEX.type(len(buffer))
    return values


def without_codes(chunk: Chunk) -> Chunk:
    """Return the same rows with plain strings."""
    if not chunk.dictionaries:
        return chunk
    buffers = dict(chunk.buffers)
    for path, dictionary in chunk.dictionaries.items():
        counts, data = _decoded(NUMPY, buffers.pop(BufferKey(path, "codes")), *dictionary)
        buffers |= {BufferKey(path, "counts"): counts, BufferKey((*path, Items()), "data"): data}
    return replace(chunk, buffers=buffers, dictionaries={})


def coded_keys(keys: Collection[BufferKey], coded: Collection[Path]) -> list[BufferKey]:
    """Return the keys that a chunk has in place of some, if it has codes at some paths."""
    plain = [key for key in keys if key.path[:-1] not in coded or not key.path]
    is_coded = {BufferKey(path, "counts") for path in coded}.__contains__
    return [key._replace(role="codes") if is_coded(key) else key for key in plain]


def _dictionary(path: Path) -> tuple[Node, Node]:
    def parameter(name: str, dtype: DType) -> Node:
        length = build.node("parameter", (), ((path, name, "length"),))
        return build.node("parameter", (), ((path, name),), dtype, length)

    return parameter("counts", INDEX), parameter("data", np.dtype(np.uint8))


def _decoded(xp: NumpyLike, codes: Buffer, counts: Buffer, data: Buffer) -> tuple[Buffer, Buffer]:
    strings = Segments(xp, counts).take(codes)
    return strings.counts, xp.take(data, strings.positions)
