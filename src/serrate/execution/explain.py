"""Describing a plan to its user."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from serrate.backends.cpu.step_table import TARGET
from serrate.backends.cuda.support import needs_host as cupy_needs_host
from serrate.backends.jax.support import needs_host as jax_needs_host
from serrate.compiler.describe import describe, describe_host_work
from serrate.execution.dask.grouping import Load, task_seconds
from serrate.execution.dask.job import combining_tasks
from serrate.execution.plan.plan import Plan, Stage
from serrate.execution.settings import Settings
from serrate.execution.skipping.screen import tests_of
from serrate.execution.source import Source
from serrate.execution.worker.dictionaries import resolve_codes
from serrate.ir.program import Program
from serrate.ir.source_line import Lines
from serrate.layouts.buffers import BufferKey


def describe_plan(plan: Plan, sources: Sequence[Source], lines: Lines) -> Iterator[str]:
    """Yield a heading for each phase, and indented lines on what it does.

    Only those of the user's source lines that are in ``lines`` are named.
    """
    names: dict[int, str] = {}
    stages = 0
    sizes = {stage: sources[stage.slot].sizes() for stage in plan.stages}
    loads = {stage: Load.of(stage, x) for stage, x in sizes.items() if x is not None}
    seconds = task_seconds([loads.values()])
    tasks = {stage: len(load.edges(seconds)) - 1 for stage, load in loads.items()}
    for position, phase in enumerate(plan.phases):
        if isinstance(phase, Stage):
            stages += 1
            names[position] = f"stage {stages}"
            yield f"{names[position]}: {sources[phase.slot].describe()}"
        elif phase.needs or phase.program.select("call") or len(plan.phases) == 1:
            # Any other finish only hands over constants, such as the length of a result.
            names[position] = f"finish {len(names) - stages + 1}"
            yield f"{names[position]}: one task, on the host"
        parts = [phase, *phase.lenders] if isinstance(phase, Stage) else [phase]
        if makers := sorted({plan.makers[x] for part in parts for x in part.needs.values()}):
            yield f"  after: {', '.join(names[maker] for maker in makers)}"
        details = (
            _stage(phase, sources[phase.slot], tasks.get(phase), lines)
            if isinstance(phase, Stage)
            else _calls(phase.program, lines)
        )
        yield from (f"  {line}" for line in details)
        for lender in phase.lenders if isinstance(phase, Stage) else ():
            source = sources[lender.slot]
            yield f"  each task first reads the matching partition of: {source.describe()}"
            yield from (f"    {line}" for line in _columns(lender, source))


def describe_tasks(tasks: Sequence[int], partitions: int) -> str:
    """Return a line on some stages, given how many tasks run the partitions of each."""
    total = partitions * len(tasks)
    what = "partitions" if sum(tasks) == total else f"{total:,} partitions"
    return f"tasks: {sum(tasks):,} for {what}, {sum(map(combining_tasks, tasks)):,} to combine them"


def _columns(stage: Stage, source: Source) -> Iterator[str]:
    keys = list(stage.inputs)
    columns = sorted({key.column or "(the values)" for key in keys if key.role == "data"})
    yield f"columns: {', '.join(columns) or 'none'}"
    if structure := source.structure_columns(keys):
        yield f"columns read only for their structure: {', '.join(structure)}"


def _skipping(stage: Stage, source: Source) -> Iterator[str]:
    def names(keys: Collection[BufferKey]) -> str:
        masks = {key for key in keys if key.role == "valid"}
        return ", ".join(sorted({x.column or "(the values)" for x in {*keys} - masks or masks}))

    if source.can_skip and Settings.capture().skips_rows and (tests := tests_of(stage)):
        if source.has_statistics and tests.statistics_keys:
            yield f"rows are skipped by the statistics of: {names(tests.statistics_keys)}"
        if tests.tested_keys:
            yield f"rows are skipped by the values of: {names(tests.tested_keys)}"


def _stage(stage: Stage, source: Source, tasks: int | None, lines: Lines) -> Iterator[str]:
    yield from _columns(stage, source)
    yield from _skipping(stage, source)
    yield describe_tasks([tasks or source.npartitions], source.npartitions)
    if coded := sorted({key.column for key in stage.keys if key.role == "codes"}):
        yield f"worked on as codes, where a file has a dictionary: {', '.join(coded)}"
    program = resolve_codes(stage.program, ())
    yield from _calls(program, lines)
    yield from (f"each tile goes to: {fold.drain.name}" for fold in stage.folds if fold.drain)
    yield from describe_host_work(program, "JAX", jax_needs_host, lines)
    yield from describe_host_work(program, "CuPy", cupy_needs_host, lines)
    yield from describe(Program(program.outputs, stage.rows), TARGET, lines)


def _calls(program: Program, lines: Lines) -> Iterator[str]:
    found: dict[str, None] = {}
    for node in program.select("call"):
        opaque, source = node.params[0], node.source_among(lines)
        whole = " (on whole partitions, so without tiles)" if opaque.extent == "partition" else ""
        found[f"opaque call: {opaque.name}{whole}" + (f" at {source}" if source else "")] = None
    yield from found
