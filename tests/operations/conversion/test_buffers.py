import json

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_same
from tests.samples import EVERY

C, INDEX = ak.contents, ak.index
NUMBERS = C.NumpyArray(np.arange(10.0))
LAYOUTS = {
    "empty": ak.Array([[], []]),
    "only_none": ak.Array([None, None]),
    "missing_union": ak.Array([1, None, "a", [2], None]),
    "tuples": ak.Array([(1, b"a"), (2, b"")]),
    "no_fields": ak.Array([{}, {}]),
    "named": ak.with_parameter(ak.Array([{"x": 1j}], with_name="Point"), "unit", ["m", 1]),
    "times": ak.Array(np.array([[1, 2]], "datetime64[ms]")),
    "cube": ak.Array(np.arange(24, dtype=np.int16).reshape(2, 3, 4)),
    "size_zero": ak.Array(np.zeros((3, 0))),
    "sliced": EVERY["deep"][2:, 1:],
    "offset": EVERY["ragged"][2:],
    "shuffled": EVERY["ragged"][[4, 0, 0, 1]],
    "offsets_u32": C.ListOffsetArray(INDEX.IndexU32(np.array([1, 3, 3], np.uint32)), NUMBERS),
    "indexed": C.IndexedArray(INDEX.Index32(np.array([9, 0, 9], np.int32)), NUMBERS),
    "byte_masked": C.ByteMaskedArray(INDEX.Index8(np.int8([0, 1, 0])), NUMBERS, False),
    "bits_lsb": C.BitMaskedArray(INDEX.IndexU8(np.uint8([37, 2])), NUMBERS, True, 10, True),
    "bits_msb": C.BitMaskedArray(INDEX.IndexU8(np.uint8([37, 2])), NUMBERS, False, 10, False),
    "unmasked": C.UnmaskedArray(NUMBERS),
}
SAMPLES = EVERY | {name: ak.Array(layout) for name, layout in LAYOUTS.items()}
LISTS = {"class": "ListOffsetArray", "offsets": "i64", "content": "int64"}


def read(form, length, **buffers):
    container = {name: np.asarray(values) for name, values in buffers.items()}
    return sr.from_buffers(form, length, container, "{attribute}")


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("name", SAMPLES)
def test_buffers_pass_to_and_from_awkward(name, byteorder):
    array = SAMPLES[name]
    ours = sr.from_buffers(*ak.to_buffers(array, byteorder=byteorder), byteorder=byteorder)
    assert_same(ours, array)
    theirs = ak.from_buffers(*sr.to_buffers(ours, byteorder=byteorder), byteorder=byteorder)
    assert ak.validity_error(theirs) == ""
    assert_same(ours, theirs)


@pytest.mark.parametrize("name", EVERY)
def test_the_form_and_buffers_are_awkwards_own(name):
    array = ak.Array(EVERY[name].to_list())
    options = {"buffer_key": "{attribute}/{form_key}", "form_key": "n{id}", "id_start": 5}
    form, length, container = ak.to_buffers(sr.Array(array), **options)
    expected_form, expected_length, expected = ak.to_buffers(array, **options)
    assert (json.loads(form.to_json()), length) == (expected_form.to_dict(), expected_length)
    assert form.to_dict() == form
    assert container.keys() == expected.keys()
    for key, buffer in container.items():
        assert_same(buffer, expected[key])


@pytest.mark.parametrize("name", ["missing_union", "shuffled"])
def test_buffers_stay_on_their_backend(name, backend):
    array = sr.from_buffers(*ak.to_buffers(SAMPLES[name]), backend=backend)
    form, length, container = sr.to_buffers(array)
    assert {sr.backend(x) for x in [array, *container.values()]} == {backend}
    for target in ("cpu", backend):
        assert_same(sr.from_buffers(form, length, container, backend=target), SAMPLES[name])


def test_numbers_are_shared_and_offsets_are_not():
    offsets, data = np.array([0, 2, 3]), np.arange(3)
    array = read(LISTS, 2, offsets=offsets, data=data)
    offsets[1] = 99
    assert array.to_list() == [[0, 1], [2]]
    assert np.shares_memory(sr.to_buffers(array)[2]["node1-data"], data)


def test_hidden_values_are_not_written():
    array = sr.mask(sr.Array([1, 2, 3]), [True, False, True])
    assert sr.to_buffers(array)[2]["node1-data"].tolist() == [1, 3]


def test_a_container_may_hold_bytes_and_functions():
    def key(form_key, attribute, **others):
        return attribute + form_key

    store = {}
    form, length, container = sr.to_buffers(EVERY["missing"], store, key)
    assert container is store
    # One byte ahead, so that nothing is aligned.
    raw = {name: memoryview(b"." + x.tobytes())[1:] for name, x in store.items()}
    lazy = {name: (lambda x=x: x) for name, x in raw.items()}
    for each in (raw, lazy):
        assert_same(sr.from_buffers(form.to_json(), length, each, key), EVERY["missing"])


def test_any_byte_but_zero_is_true():
    array = read("bool", 3, data=np.uint8([0, 2, 1]))
    assert sr.to_numpy(array).view(np.uint8).tolist() == [0, 1, 1]


def test_a_form_that_is_not_canonical_needs_leave():
    inner = {"class": "IndexedOptionArray", "index": "i64", "content": "int64"}
    form = {"class": "ByteMaskedArray", "mask": "i8", "valid_when": True, "content": inner}
    buffers = {"mask": np.int8([1, 1, 0]), "index": np.array([0, -1, 0]), "data": np.array([7])}
    with pytest.raises(TypeError, match="allow_noncanonical_form"):
        sr.from_buffers(form, 3, buffers, "{attribute}")
    arguments = form, 3, buffers, "{attribute}"
    assert_same(
        sr.from_buffers(*arguments, allow_noncanonical_form=True),
        ak.from_buffers(*arguments, allow_noncanonical_form=True),
    )


STARTS = {"class": "ListArray", "starts": "i64", "stops": "i64", "content": "int64"}
INDEXED = {"class": "IndexedArray", "index": "i64", "content": "int64"}
UNION = {"class": "UnionArray", "tags": "i8", "index": "i64", "contents": ["int64", "bool"]}


@pytest.mark.parametrize(
    ("form", "length", "buffers", "message"),
    [
        (LISTS, 2, {"offsets": [0, 2, 1]}, "'offsets' is not valid: item 1 is greater than"),
        (LISTS, 1, {"offsets": [-1, 2]}, "item 0 is negative"),
        (LISTS, 1, {"offsets": [0, 4]}, "'data' has 24 bytes, too few for 4 of int64"),
        (LISTS, 1, {"offsets": [0, 2**63 - 1]}, "more than any array holds"),
        (LISTS, 10**15, {"offsets": [0, 1]}, "'offsets' has 16 bytes"),
        (STARTS, 1, {"starts": [2], "stops": [1]}, "greater than its stop"),
        (STARTS, 1, {"starts": [-(2**63)], "stops": [1]}, "is negative"),
        (INDEXED, 1, {"index": [-1]}, "is negative"),
        (INDEXED, 1, {"index": [3]}, "too few for 4"),
        (UNION, 1, {"tags": np.int8([2]), "index": [0]}, "names no content"),
        (UNION, 1, {"tags": np.int8([0]), "index": [-1]}, "is negative"),
        ({"class": "UnmaskedArray", "content": "int64"}, 10**15, {}, "too few"),
        ({"class": "EmptyArray"}, 1, {}, "EmptyArray would have to hold 1"),
        ({"class": "Nonsense"}, 1, {}, "no class 'Nonsense'"),
        ({"class": "NumpyArray", "primitive": "object"}, 1, {}, "no primitive 'object'"),
        ({"class": "RegularArray", "size": -1, "content": "int64"}, 1, {}, "size cannot be -1"),
        ({"class": "RegularArray", "size": 1}, 1, {}, "None stands where a node should"),
        ({"class": "RecordArray", "fields": ["x", "x"], "contents": ["int8"] * 2}, 1, {}, "name"),
        ({**LISTS, "offsets": "f32"}, 1, {}, "cannot have the type 'f32'"),
        ({**LISTS, "parameters": {"__array__": "string"}}, 0, {"offsets": [0]}, "does not fit"),
        ("{", 1, {}, "not JSON"),
        ("[" * 100_000, 1, {}, "not JSON"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_forms_and_buffers_are_refused(form, length, buffers, message):
    with pytest.raises(ValueError, match=message):
        read(form, length, data=[1, 2, 3], **buffers)


@pytest.mark.parametrize("kind", ["RegularArray", "UnmaskedArray"])
def test_an_endless_form_is_refused(kind):
    form = {"class": kind, "size": 1}
    form["content"] = form
    with pytest.raises(ValueError, match="more than 64 levels"):
        sr.from_buffers(form, 1, {}, allow_noncanonical_form=True)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: read("int64", 1), KeyError, "no buffer 'data'"),
        (lambda: read("int64", -1), TypeError, "length cannot be -1"),
        (lambda: read("int64", 1, data=[None]), TypeError, "no plain bytes"),
        (lambda: read(3, 1), TypeError, "a form cannot be int"),
        (lambda: sr.to_buffers([1], byteorder="="), ValueError, "byteorder"),
        (lambda: sr.to_buffers([1], buffer_key="{key}"), ValueError, "Use only {form_key}"),
        (lambda: sr.to_buffers([[1]], buffer_key="x"), ValueError, "both be named 'x'"),
        (lambda: sr.to_buffers(sr.typetracer("int8")), TypeError, r"to_buffers\(array.compute"),
    ],
)
def test_bad_arguments_are_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
