"""Describing a program's kernels to its user, without compiling them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from serrate.compiler.schedule import Step, schedule
from serrate.compiler.target import Target
from serrate.ir.node import Node
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program
from serrate.ir.source_line import Lines, SourceLine

_BOOKKEEPING = frozenset({"input", "parameter", "pick", "pick_length"})
_MAX_LINES = 40


def describe(program: Program, target: Target, own: Lines) -> list[str]:
    """Return a summary of a stage's kernels, then the user's lines with the kernels behind each.

    A fused loop is listed once, under the last line that it computes. Only the computation's
    ``own`` lines are named.
    """
    steps = [
        step
        for step in schedule(simplify(program), target).steps
        if step.nodes[-1].op == "call"
        or (step.length is not None and step.nodes[-1].op not in _BOOKKEEPING)
    ]
    loops = [step for step in steps if step.loop is not None]
    lines = [
        f"kernels: {len(steps)} a tile; fused loops: {len(loops)} "
        f"({len({step.loop for step in loops})} distinct, "
        f"{sum(len(step.nodes) for step in loops)} operations)"
    ]
    by_source: dict[SourceLine | None, list[Step]] = {}
    for step in steps:
        by_source.setdefault(step.nodes[-1].source_among(own), []).append(step)
    sources = sorted(by_source, key=lambda source: source or ())
    for source in sources[:_MAX_LINES]:
        lines += [f"  {source or '(no source line)'}", f"      {_tally(by_source[source])}"]
    if len(sources) > _MAX_LINES:
        lines.append(f"  ... and {len(sources) - _MAX_LINES} more lines")
    return lines


def describe_host_work(
    program: Program, backend: str, needs_host: Callable[[Node], bool], own: Lines
) -> Iterator[str]:
    """Yield a line for each source line whose work a backend leaves to the host, calls aside."""
    found: dict[SourceLine | None, dict[str, None]] = {}
    for node in program.nodes:
        if node.op not in (*_BOOKKEEPING, "constant", "call") and needs_host(node):
            dtypes = ", ".join(dict.fromkeys(str(x.dtype) for x in (*node.args, node)))
            operation = node.params[0] if node.op == "map" else node.op
            found.setdefault(node.source_among(own), {})[f"{operation} ({dtypes})"] = None
    for source, work in found.items():
        place = f" at {source}" if source else ""
        yield f"on the host under {backend}: {', '.join(work)}{place}"


def _tally(steps: Iterable[Step]) -> str:
    counts = Counter(map(_name, steps))
    return ", ".join(name if n == 1 else f"{name} x{n}" for name, n in counts.items())


def _name(step: Step) -> str:
    node = step.nodes[-1]
    if step.loop is not None:
        return {"check": "check", "bincount": "fill", "accumulate": "fill"}.get(node.op, "loop")
    if node.op == "call":
        return f"call {node.params[0].name}"
    return node.params[0] if node.op in ("map", "reduce") else node.op
