"""Describing a plan to its user."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from serrate.backends.cpu.executable import TARGET
from serrate.backends.cuda.support import needs_host as cupy_needs_host
from serrate.backends.jax.support import needs_host as jax_needs_host
from serrate.compiler.describe import describe, describe_host_work
from serrate.execution.dask.job import combining_tasks
from serrate.execution.plan.plan import Plan, Stage
from serrate.execution.source import Source
from serrate.ir.program import Program


def describe_plan(plan: Plan, sources: Sequence[Source]) -> Iterator[str]:
    """Yield a heading for each step, and indented lines on what it does."""
    names: dict[int, str] = {}
    stages = 0
    for position, step in enumerate(plan.steps):
        if isinstance(step, Stage):
            stages += 1
            names[position] = f"stage {stages}"
            yield f"{names[position]}: {sources[step.slot].describe()}"
        elif step.needs or step.program.select("call") or len(plan.steps) == 1:
            # Any other finish only hands over constants, such as the length of a result.
            names[position] = f"finish {len(names) - stages + 1}"
            yield f"{names[position]}: one task, on the host"
        parts = [step, *step.lenders] if isinstance(step, Stage) else [step]
        if makers := sorted({plan.makers[x] for part in parts for x in part.needs.values()}):
            yield f"  after: {', '.join(names[maker] for maker in makers)}"
        details = (
            _stage(step, sources[step.slot]) if isinstance(step, Stage) else _calls(step.program)
        )
        yield from (f"  {line}" for line in details)
        for lender in step.lenders if isinstance(step, Stage) else ():
            source = sources[lender.slot]
            yield f"  each task first reads the matching partition of: {source.describe()}"
            yield from (f"    {line}" for line in _columns(lender, source))


def _columns(stage: Stage, source: Source) -> Iterator[str]:
    keys = list(stage.inputs)
    columns = sorted({key.column or "(the values)" for key in keys if key.role == "data"})
    yield f"columns: {', '.join(columns) or 'none'}"
    if structure := source.structure_columns(keys):
        yield f"columns read only for their structure: {', '.join(structure)}"


def _stage(stage: Stage, source: Source) -> Iterator[str]:
    yield from _columns(stage, source)
    count = source.npartitions
    yield f"tasks: {count:,} for partitions, {combining_tasks(count):,} to combine them"
    yield from _calls(stage.program)
    yield from describe_host_work(stage.program, "JAX", jax_needs_host)
    yield from describe_host_work(stage.program, "CuPy", cupy_needs_host)
    yield from describe(Program(stage.program.outputs, stage.rows), TARGET)


def _calls(program: Program) -> Iterator[str]:
    lines: dict[str, None] = {}
    for node in program.select("call"):
        opaque = node.params[0]
        whole = " (on whole partitions, so without tiles)" if opaque.extent == "partition" else ""
        lines[
            f"opaque call: {opaque.name}{whole}" + (f" at {node.source}" if node.source else "")
        ] = None
    yield from lines
