import dask
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import TYPETRACER
from serrate.backends.tracer import TYPETRACER as XP
from serrate.execution.plan.planner import make_plan
from serrate.execution.sources.memory import MemorySource
from serrate.execution.worker.specialise import specialise
from serrate.ir import build
from serrate.ir.failure import Failure
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from serrate.layouts.buffers import to_buffers
from serrate.layouts.layout import Option, Regular, Union
from tests.execution.helpers import (
    ChunkedSource,
    Lazy,
    column,
    leaf,
    lists,
    not_negative,
    record,
    row_numbers,
    total,
)


@pytest.fixture(autouse=True, params=["never", "always"])
def _compile_mode(request):
    with dask.config.set({"serrate.compile": request.param, "scheduler": "sync"}):
        yield


def wild(count):
    """Return numbers whose sum depends on the order in which they are added."""
    random = np.random.default_rng(1)
    return random.normal(size=count) * 10.0 ** random.integers(-8, 8, count)


@pytest.mark.parametrize("chunk_rows", [1, 7, 1000])
def test_nested_buffers_survive_being_cut_and_joined(chunk_rows):
    random = np.random.default_rng(0)
    outer = random.integers(0, 4, 30)
    inner = random.integers(0, 3, outer.sum() * 2)
    items = Option(random.random(inner.sum()) < 0.9, leaf(np.arange(inner.sum())))
    either = Union(random.integers(0, 2, 30).astype(np.int8), [leaf(wild(30)), leaf(outer > 1)])
    layout = record(a=lists(outer, Regular(lists(inner, items), 2, int(outer.sum()))), b=either)
    traced = to_buffers(ChunkedSource(layout, [0, 0, 11, 30], chunk_rows).trace())
    results = Lazy(*traced.values()).compute()
    for result, expected in zip(results, to_buffers(layout).values(), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_an_empty_source_gives_empty_buffers_and_zero_sums():
    x = column(np.zeros(0, np.float32), [0, 0, 0])
    values, summed = Lazy(x, total(x)).compute()
    assert (values.dtype, len(values), summed) == (np.float32, 0, 0)


@pytest.mark.parametrize(("chunk_rows", "limit"), [(40_000, None), (999, None), (40_000, "20 kB")])
def test_sums_go_in_row_order_whatever_the_tiles(chunk_rows, limit):
    values = wild(40_000)
    with dask.config.set({"serrate.memory-limit": limit}):
        result = Lazy(total(column(values, [0, 40_000], chunk_rows=chunk_rows))).compute()
    assert result == np.cumsum(values)[-1]


def test_a_fold_is_combined_before_its_pieces_pile_up():
    sizes = []

    def largest(values):
        sizes.append(len(values))
        return [np.sort(values)[-50:]]

    opaque = Opaque("largest", largest, (np.dtype(np.float64),), "rows")
    values = wild(30_000)
    x = column(values, [0, 29_000, 29_000, 30_000], chunk_rows=100)
    (best,) = XP.fold(XP.call(opaque, x), lambda xp, buffers: xp.call(opaque, *buffers))
    np.testing.assert_array_equal(Lazy(best).compute(), np.sort(values)[-50:])
    assert max(sizes) < 5000


def masked_sum(valid, **options):
    layout = lists([2] * 6, Option(np.array(valid), leaf(np.arange(12.0))))
    items = ChunkedSource(layout, [0, 6], **options).trace().content
    return XP.where(items.valid, items.content.data, 0.0), items


@pytest.mark.parametrize("missing", [[], [0], [7], list(range(12))])
def test_masks_may_be_left_out_of_any_chunks(missing):
    valid = ~np.isin(np.arange(12), missing)
    filled, items = masked_sum(valid, chunk_rows=1)
    outputs = total(filled), total(items.content.data), items.valid
    summed, everything, mask = Lazy(*outputs).compute()
    assert (summed, everything, mask.tolist()) == (66 - sum(missing), 66, valid.tolist())


def test_a_mask_that_is_left_out_costs_nothing():
    filled, items = masked_sum([True] * 12)
    nullable, plain = (make_plan([total(x)])[0].stages[0] for x in (filled, items.content.data))
    masks = frozenset(key for key in nullable.inputs if key.role == "valid")
    assert nullable.program != plain.program
    assert specialise(nullable.program, masks, None).program == plain.program


def whole_partition(function, values):
    return XP.call(Opaque("whole", function, (values.dtype,), "partition"), values)[0]


def test_a_whole_partition_call_sees_each_partition_whole():
    x = column(np.ones(50_000, np.int64), [0, 40_000, 40_000, 50_000], chunk_rows=9000)
    sums = whole_partition(lambda values: [values.sum(keepdims=True)], x)
    assert Lazy(sums).compute().tolist() == [40_000, 0, 10_000]


def test_chunks_with_and_without_a_mask_join():
    filled, _ = masked_sum(np.arange(12) != 7, chunk_rows=2)
    assert Lazy(whole_partition(lambda x: [x.sum(keepdims=True)], filled)).compute().tolist() == [
        59
    ]


def test_a_failed_check_names_the_line_the_file_and_the_first_row():
    values = np.ones(60_000)
    values[[2 * 23_456 + 1, 2 * 23_460]] = -5, -6
    source = ChunkedSource(lists([2] * 30_000, leaf(values)), [0, 1000, 30_000], 20_000)
    with pytest.raises(ValueError, match=r"^-5\.0 is negative\n") as raised:
        Lazy(total(not_negative(source.trace().content.data))).compute()
    _, line, place, remedy = str(raised.value).splitlines()
    assert line.startswith("  helpers.py:")
    assert "XP.check(" in line
    assert (place, remedy) == ("  in part-1, row 22456", "Take its absolute value.")


def test_the_row_is_found_when_the_check_depends_on_the_rows_before_it():
    x = MemorySource(leaf(np.ones(100)), [0, 40, 100]).trace().data
    with pytest.raises(ValueError, match="\n  in row 78\n"):
        Lazy(not_negative(XP.subtract(77, row_numbers(x.length)))).compute()


def test_checks_around_a_whole_partition_call_name_what_rows_they_can():
    x = column([1, 1, 1, -1, 1], [0, 5], chunk_rows=2)
    with pytest.raises(ValueError, match="in part-0, row 3\n"):
        Lazy(whole_partition(lambda x: [x], not_negative(x))).compute()
    with pytest.raises(ValueError, match="in part-0, rows 0 to 4\n"):
        Lazy(not_negative(whole_partition(lambda x: [x], x))).compute()


def test_a_check_that_is_no_rows_fault_names_only_the_line():
    x = column([1, -5], [0, 1, 2])
    failure = Failure(ValueError, "{} is negative", "Mend it.")
    in_stage = XP.check(x, XP.greater(total(x), 0), failure, total(x))
    for node in not_negative(total(x)), in_stage:
        with pytest.raises(ValueError, match=r"^-4 is negative\n  \w+\.py:.*\n[^\n]*$"):
            Lazy(node).compute()


def repeated_row_numbers(counts):
    counts = column(counts, [0, len(counts)])
    offsets = XP.cumulative_sum(counts)
    parents = XP.expand(offsets, XP.item(offsets, counts.length))
    return XP.take(row_numbers(counts.length), parents)


def test_a_tile_that_would_not_fit_is_split():
    with dask.config.set({"serrate.memory-limit": "100 kB"}):
        result = Lazy(repeated_row_numbers([1000] * 200)).compute()
    np.testing.assert_array_equal(result, np.repeat(np.arange(200), 1000))


def test_a_row_that_cannot_fit_is_named_with_its_size():
    pattern = (
        r"one row needs .* [TP]iB.*\n  test_task.py.*\n  in part-0, row 2\n.*serrate.memory-limit"
    )
    with pytest.raises(MemoryError, match=pattern):
        Lazy(repeated_row_numbers([1, 2, 10**13, 3])).compute()


def test_a_memory_source_is_independent_of_its_input_and_its_results():
    values = np.arange(3)
    lazy = Lazy(MemorySource(leaf(values), [0, 3]).trace().data)
    values[0] = 7
    lazy.compute()[1] = 7
    assert lazy.compute().tolist() == [0, 1, 2]


@pytest.mark.parametrize("edges", [[], [0], [1, 3], [0, 2], [0, 2, 1, 3]])
def test_edges_that_do_not_cover_the_rows_are_refused(edges):
    with pytest.raises(ValueError, match="do not cut 3 rows"):
        MemorySource(leaf([1, 2, 3]), edges)


def test_a_large_lookup_table_leaves_a_model_its_large_batches():
    batches = []

    def model(x):
        batches.append(len(x))
        return x

    index = np.arange(30_000) % 3
    table = sr.unflatten(np.ones(2_000_006, np.int64), [1, 2, 3, 2_000_000])
    rows = sr.from_awkward(index, npartitions=1)
    total, _ = sr.compute(
        sr.sum(table[rows]), sr.sum(sr.map_rows(model, rows * 1.0, type="float64"))
    )
    assert total == (index + 1).sum()
    assert 0 < len(batches) <= 4


def test_work_on_a_large_table_goes_to_a_prelude_unless_it_changes_with_the_tile():
    rows = build.node("input", (), (0, "rows"))
    index = build.node("input", (), (0, "index"), length=rows)
    shift = build.node("parameter", (), ("shift",))
    sums = TYPETRACER.cumulative_sum(TYPETRACER.add(TYPETRACER.arange(10_000), shift))
    program = Program([TYPETRACER.take(sums, index)])
    assert specialise(program, frozenset(), rows, varying=frozenset()).prelude.outputs == (sums,)
    assert not specialise(program, frozenset(), rows, varying=frozenset({"shift"})).prelude.outputs
