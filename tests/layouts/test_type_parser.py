import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serrate.layouts import types
from serrate.layouts.type_parser import parse_type

NAMES = st.sampled_from(["x", "var", "parameters", "int64", "a b", 'q"]', "é", "", "0", "Jet"])
EXTRA = st.sampled_from([{}, {}, {"unit": "GeV"}, {"a]": [1, {"b": None}], "c": 1.5}])
DTYPES = "bool int8 uint64 float16 float32 complex128 datetime64 datetime64[15us] timedelta64[D]"
CHAR = types.LeafType(np.dtype("uint8"), types.CHAR)
BYTE = types.LeafType(np.dtype("uint8"), types.BYTE)
LEAVES = st.builds(types.LeafType, st.sampled_from(DTYPES.split()).map(np.dtype), EXTRA) | (
    st.sampled_from(
        [
            types.UnknownType(),
            CHAR,
            types.ListType(CHAR, types.STRING),
            types.ListType(BYTE, types.BYTES),
            types.RegularType(BYTE, 4, types.BYTES),
        ]
    )
)


def containers(plain):
    unions = st.builds(types.UnionType, st.lists(plain, min_size=2, max_size=3).map(tuple), EXTRA)
    options = st.builds(types.OptionType, plain, EXTRA) | st.builds(types.OptionType, unions)
    items = plain | unions | options
    marks = EXTRA | st.builds(lambda name, extra: {"__record__": name, **extra}, NAMES, EXTRA)
    slots = st.lists(items, min_size=1, max_size=2).map(
        lambda contents: {str(slot): content for slot, content in enumerate(contents)}
    )
    return st.one_of(
        st.builds(types.ListType, items, EXTRA),
        st.builds(types.RegularType, items, st.integers(0, 3), EXTRA),
        st.builds(
            types.RecordType, st.dictionaries(NAMES, items, max_size=2), st.just(False), marks
        ),
        st.builds(types.RecordType, slots, st.just(True), marks),
    )


@settings(max_examples=200)
@given(containers(containers(LEAVES) | LEAVES))
def test_every_type_is_read_back_from_its_text(type):
    assert parse_type(f"## * {type}") == type


@pytest.mark.parametrize(
    "text",
    [
        "var*{x:float32,y:?int64}",
        " Jet[ pt : float32 ] ",
        "option[var * (int8, string)]",
        "union[?int64, option[var * bool]]",
        "()",
    ],
)
def test_types_mean_what_they_do_to_awkward(text):
    assert str(parse_type(text)) == str(ak.types.from_datashape(text, highlevel=False))


@pytest.mark.parametrize("length", ["", "## * ", "12 * "])
def test_a_leading_length_is_dropped(length):
    assert str(parse_type(f"{length}var * 3 * int8")) == "var * 3 * int8"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a type at character 1, but found the end"),
        ("var * float", "expected a type at character 7, but found 'float'"),
        ("int64 int64", "expected the end"),
        ("{x: int8 y: int8}", 'expected "," or "}"'),
        ("{x: int8, x: int8}", "given twice"),
        ("{x int8}", "a field name"),
        ('{"\\q": int8}', "JSON"),
        ("var * -3 * int8", "a type"),
        ("var * " + "9" * 5000 + " * int8", "a type"),
        ("datetime64[zz]", "a dtype"),
        ("union[int8]", "2 to 128"),
        ("?" * 100_000 + "int8", "no option directly inside"),
        ("union[bool, " * 9_999 + "int8" + "]" * 9_999, "no union directly inside"),
        ("int8[parameters=[1]]", 'expected "{"'),
        ('int8[parameters={"a": ' + "[" * 100_000 + "}]", "JSON"),
        ('struct[{}, parameters={"__record__": 3}]', "not a string"),
        ('[var * int8, parameters={"__array__": "string"}]', "does not fit"),
        ("var * " * 100_000 + "int8", "more than 64 levels"),
        ("(" * 100_000 + ")" * 100_000, "more than 64 levels"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_type(text)


def test_the_nesting_limit_is_that_of_data():
    assert parse_type("var * " * 63 + "int8").ndim == 64
    assert parse_type("union[?bool, option[var * " * 63 + "int8" + "]]" * 63).depths == (1, 64)
    with pytest.raises(ValueError, match="more than 64 levels"):
        parse_type("var * " * 64 + "int8")
