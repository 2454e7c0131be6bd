"""The functions of strings, against Awkward's and Python's."""

import pickle
import random

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.array.operands import to_layout
from tests.oracle import assert_agrees, assert_refuses, assert_same, computed, partitioned, variants

WORDS = [["Iso Mu24", "", " zürich ²"], None, [], ["a-b-c", None, "ÉÉ", "42"], ["a-b-c"]]
BYTES = [row and [word if word is None else word.encode() for word in row] for row in WORDS]
PLAIN = [["a", "bc"], [], ["", "zü", "a"], ["d"]]

PATTERNS = {"pattern": "mu", "ignore_case": True}
CALLS = {
    **{name: {"width": 7, "padding": "."} for name in ["center", "lpad", "rpad"]},
    **{name: {"characters": "a I"} for name in ["trim", "ltrim", "rtrim"]},
    **{
        name: PATTERNS
        for stem in ["count_substring", "find_substring", "match_substring"]
        for name in [stem, stem + "_regex"]
    },
    "starts_with": {"pattern": "a-"},
    "ends_with": {"pattern": "4"},
    "match_like": {"pattern": "%-_"},
    "extract_regex": {"pattern": "(?P<word>[A-Za-z]*)(?P<cut>[0-9]+)"},
    "index_in": {"value_set": ["42", None, "a-b-c"]},
    "is_in": {"value_set": ["42", None, "a-b-c"]},
    "repeat": {"num_repeats": 2},
    "replace_slice": {"start": 1, "stop": 2, "replacement": "xy"},
    "replace_substring": {"pattern": "-", "replacement": "++", "max_replacements": 1},
    "replace_substring_regex": {"pattern": "([0-9])", "replacement": r"<\1>"},
    "slice": {"start": 1, "stop": -1, "step": 2},
    "split_pattern": {"pattern": "-", "max_splits": 1, "reverse": True},
    "split_pattern_regex": {"pattern": "[- ]"},
}
UNARY = sorted(set(sr.str.__all__) - {"join", "join_element_wise", "to_categorical"})


def assert_gives(function, data, expected):
    for ours, compile in variants(ak.Array(data)):
        assert computed(function(ours), compile).tolist() == expected


def test_every_function_of_awkward_is_there():
    theirs = {name for name, x in vars(ak.str).items() if callable(x) and name[0] != "_"}
    assert set(sr.str.__all__) == theirs


@pytest.mark.parametrize("data", [WORDS, BYTES], ids=["text", "bytes"])
@pytest.mark.parametrize("name", UNARY)
def test_function_agrees_with_awkward(name, data):
    array = ak.Array(data)

    def call(x):
        return getattr(ak.str, name)(x, **CALLS.get(name, {}))

    for ours in sr.from_awkward(array), partitioned(array, 0, 2, 3):
        assert_same(computed(call(ours), "never"), call(array))


@pytest.mark.parametrize(
    "data",
    [
        WORDS,
        [{"name": "mu", "n": 1, "tags": ["a b"]}, None, {"name": "e", "n": 2, "tags": []}],
        [[1.5, "a b"], [], [["c"], None]],
        ak.to_regular([["a", "b c"], ["d", ""]]),
        ak.Array(["a"])[:0],
        [[], []],
    ],
)
def test_strings_change_wherever_they_are(data):
    assert_agrees(ak.str.upper, data)
    assert_agrees(ak.str.split_whitespace, data)


def test_fixed_size_bytes_are_strings_too():
    array = ak.enforce_type(ak.Array([b"ab", b"cd"]), "bytes[2]")
    assert_gives(sr.str.upper, array, [b"AB", b"CD"])
    assert_gives(lambda x: sr.str.slice(x, 1), array, [b"b", b"d"])


@pytest.mark.parametrize("step", [1, 2, -1, -2])
@pytest.mark.parametrize("stop", [None, -2, 3])
@pytest.mark.parametrize("start", [0, 1, -1])
def test_slices_are_pythons(start, stop, step):
    for words in ["", "a", "zürich"], [b"", b"a", b"\xffurich"]:
        sliced = sr.str.slice(sr.Array(words), start, stop, step)
        assert sliced.to_list() == [word[start:stop:step] for word in words]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ak.str.join(x, "-"),
        lambda x: ak.str.join(x, ["-", "+", ", ", ""]),
        lambda x: ak.str.join_element_wise(x, ak.str.upper(x), ["-", "+", ", ", ""]),
        lambda x: ak.str.repeat(x, ak.num(x)),
        lambda x: ak.str.repeat(x, [1, None, 0, 3]),
        lambda x: ak.str.index_in(x, ak.flatten(x)[::-1]),
        lambda x: ak.str.is_in(ak.pad_none(x, 2), ["a", None], skip_nones=True),
        lambda x: x[ak.str.length(x) == 1],
    ],
)
def test_functions_of_several_arrays_agree_with_awkward(function):
    assert_agrees(function, PLAIN)


def test_joining_a_missing_string_gives_none():
    assert_gives(lambda x: sr.str.join(x, "-"), [["a", None], ["b", "c"]], [None, "b-c"])
    assert_gives(lambda x: sr.str.join(x, ["-", None]), [["a"], ["b"]], ["a", None])
    assert_gives(lambda x: sr.str.join(x, "-"), ak.to_regular([["a", "b"]]), ["a-b"])


def test_what_lies_under_a_missing_value_is_not_seen():
    data = [{"text": "1", "n": 2}, {"text": "one", "n": -1}, {"text": "3", "n": 1}]
    assert_gives(lambda x: sr.strings_astype(sr.mask(x.text, x.n > 0), int), data, [1, None, 3])
    assert_gives(lambda x: sr.str.repeat(sr.mask(x.text, x.n > 0), x.n), data, ["11", None, "3"])


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: ak.str.match_substring_regex(x, "("), ValueError),
        (lambda x: ak.str.extract_regex(x, "(a)"), ValueError),
        (lambda x: ak.str.replace_substring_regex(x, "a", r"\3"), ValueError),
        (lambda x: ak.str.split_pattern(x, ""), ValueError),
        (lambda x: ak.str.split_pattern_regex(x, "a", reverse=True), ValueError),
        (lambda x: ak.str.center(x, 5, "ab"), ValueError),
        (lambda x: ak.str.slice(x, 0, 2, 0), ValueError),
        (lambda x: ak.str.repeat(x, -1), ValueError),
        (lambda x: ak.str.repeat(x, 1.5), TypeError),
        (lambda x: ak.str.is_in(x, [1]), TypeError),
        (lambda x: ak.str.join(x, [1, 2, 3, 4]), TypeError),
        (lambda x: x < "a", TypeError),
    ],
)
def test_bad_arguments_are_refused_while_tracing(function, kind):
    for array in ak.Array(PLAIN), partitioned(ak.Array(PLAIN), 2):
        with pytest.raises(kind):
            function(array)


def test_an_empty_pattern_cannot_be_replaced_without_end():
    with pytest.raises(ValueError, match="empty pattern"):
        sr.str.replace_substring(sr.Array(["a"]), "", "x")


@pytest.mark.parametrize("pattern", ["", "x*", r"\b", ",|$"])
def test_a_regex_that_can_match_nothing_cannot_split_without_end(pattern):
    with pytest.raises(ValueError, match="can match no characters"):
        sr.str.split_pattern_regex(partitioned(ak.Array(["ab"])), pattern)


def test_results_stay_with_their_rows_and_unused_fields_are_not_read():
    rows = ak.Array([{"a": ["x y", "z"], "b": "w", "n": [1, 2]}] * 4)
    upper = sr.str.upper(partitioned(rows, 2))
    result = upper.n * sr.num(sr.str.split_whitespace(upper.a), axis=2)
    assert sr.necessary_columns(result) == {"a", "n"}
    assert "stage 2" not in sr.explain(result)
    assert computed(pickle.loads(pickle.dumps(result))).to_list() == [[2, 2]] * 4


def test_equal_calls_are_one_and_unequal_ones_are_not():
    words = partitioned(ak.Array(["ab", "b"]), 1)
    first, again, other = (sr.str.starts_with(words, pattern) for pattern in "aab")
    assert to_layout(first).data is to_layout(again).data
    assert computed(sr.zip([first, other])).to_list() == [(True, False), (False, True)]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([["1", " -2", None], [], ["1_0"]], np.int32),
        ([[b"1.5", b"nan"], None, [b"-inf", b"2e3"]], np.float32),
        (["1+2j", "3"], np.complex128),
        (["1", "0", ""], bool),
        (["2020-01-02", "NaT"], "M8[s]"),
        ([{"x": "1", "y": 2.5}], np.uint8),
    ],
)
def test_strings_astype_agrees_with_awkward(data, dtype):
    assert_agrees(lambda x: ak.strings_astype(x, dtype), data)


def test_strings_astype_refuses_what_does_not_fit():
    assert_refuses(lambda x: ak.strings_astype(x, int), ["1", "1.5"], ValueError)
    assert_refuses(lambda x: ak.strings_astype(x, np.int8), ["1", "300"], OverflowError)


def test_categorical_data_keeps_its_values_and_has_its_categories():
    theirs = ak.str.to_categorical(PLAIN)
    assert_gives(ak.str.to_categorical, PLAIN, theirs.to_list())
    assert_gives(ak.from_categorical, theirs, PLAIN)
    assert_gives(ak.categories, theirs, ak.categories(theirs).to_list())
    assert_gives(sr.categories, [[3, None, 1], [], [1, 3, 2]], [3, 1, 2])


@pytest.mark.parametrize("ascending", [True, False])
def test_strings_sort_stably_by_their_bytes(ascending):
    rng = random.Random(0)
    words = ["", "a", "a\0", "ab", "B", "ü", "z" * 40, "z" * 41, None]
    rows = [rng.choices(words, k=rng.randrange(8)) for _ in range(12)]

    def order(row):
        present = [k for k, word in enumerate(row) if word is not None]
        present.sort(key=lambda k: row[k].encode(), reverse=not ascending)
        return present + [k for k, word in enumerate(row) if word is None]

    assert_gives(lambda x: sr.argsort(x, ascending=ascending), rows, [order(row) for row in rows])
    assert_agrees(lambda x: ak.sort(x, ascending=ascending), PLAIN)
    assert_agrees(lambda x: ak.sort(x, ascending=ascending), [b"\xff", b"a", b"", b"\x80", b"a"])


def test_one_long_string_does_not_widen_the_others():
    words = ["9" * 1_000_000, *map(str, range(100_000))]
    assert sr.sort(sr.Array(words)).to_list() == sorted(words)


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ms]"])
def test_times_sort_with_nat_as_the_earliest(dtype, ascending):
    times = ak.unflatten(np.array([5, "NaT", -7, 2, "NaT", 2], dtype), [3, 0, 3])
    assert_agrees(lambda x: ak.sort(x, ascending=ascending), times)
    assert_agrees(lambda x: ak.argsort(x, ascending=ascending), times)


def test_complex_numbers_do_not_sort():
    assert_refuses(ak.sort, [1j, 2], TypeError)
