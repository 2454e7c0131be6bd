"""References within a row, and the ragged counts that group them."""

import awkward as ak
import pytest

import serrate as sr
from tests.oracle import computed, variants


@sr.register_behavior("Shelf")
class Shelf:
    __links_fields__ = True


ROWS = [
    {"boxes": [{"kg": 2}, {"kg": 5}], "things": [{"box": 1}, {"box": None}, {"box": 0}]},
    {"boxes": None, "things": [{"box": 0}]},
    {"boxes": [{"kg": 7}], "things": [{"box": 1}, {"box": 0}]},
]


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        (lambda x: x, [[5, None, 2], [None], [None, 7]]),
        (lambda x: sr.where(sr.local_index(x) == 0, x[:, ::-1], x), [[2, None, 2], [None], [7, 7]]),
        (lambda x: sr.flatten(x)[1:], [None, 2, None, None, 7]),
        (
            lambda x: sr.concatenate([sr.zip({"a": x[:, -1:]})] * 2, axis=1).a,
            [[2, 2], [None] * 2, [7, 7]],
        ),
    ],
)
def test_an_index_finds_its_item_in_its_own_row(select, expected):
    for rows, compile in variants(ak.Array(ROWS, with_name="Shelf")):
        assert (
            computed(sr.follow(select(rows.things), "boxes", "box").kg, compile).to_list()
            == expected
        )


def test_an_index_into_a_new_field_counts_in_that_field():
    rows = sr.Array(ROWS, with_name="Shelf")
    rows["reversed"] = rows.boxes[:, ::-1]
    assert sr.follow(rows.things, "reversed", "box").kg[0].to_list() == [2, None, 5]


def test_misuse_is_named():
    rows = sr.Array(ROWS, with_name="Shelf")
    with pytest.raises(ValueError, match="no longer know their rows"):
        sr.follow(sr.Array(ROWS).things, "boxes", "box")
    with pytest.raises(TypeError, match="cannot point into"):
        sr.follow(rows.things, lambda x: sr.num(x.things), "box")
    with pytest.raises(TypeError, match="cannot follow"):
        sr.follow(rows.things.box, "boxes", "box")


def test_ragged_counts_group_each_list_on_its_own():
    data = ak.Array({"x": [[1, 2, 3], None, [], [4]], "n": [[2, None, 1, 0], [9], [0], [1]]})
    for rows, compile in variants(data):
        grouped = computed(sr.unflatten(rows.x, rows.n, axis=1), compile)
        assert grouped.to_list() == [[[1, 2], None, [3], []], None, [[]], [[4]]]
        with pytest.raises(ValueError, match=r"add up to (6, but there are 3|2, but there are 1)"):
            computed(sr.unflatten(rows.x, rows.n * 2, axis=1), compile)


def test_a_function_gives_positions_or_lists_of_them():
    def twice(things):
        return sr.concatenate([sr.singletons(things.box), sr.singletons(things.box - 1)], axis=1)

    for rows, compile in variants(ak.Array(ROWS, with_name="Shelf")):
        found = computed(sr.follow(rows.things, "boxes", twice).kg, compile)
        assert found.to_list() == [[[5, 2], [], [2, None]], [[None] * 2], [[None, 7], [7, None]]]
    with pytest.raises(TypeError, match="a position for each record"):
        sr.follow(sr.Array(ROWS, with_name="Shelf").things, "boxes", lambda things: 0)


def test_following_back_gives_all_that_point_to_a_record():
    shelves = [
        {"boxes": [{"kg": 1}] * 3, "things": [{"box": x % 4 - 1, "n": x} for x in range(80)]}
    ]
    shelves += [{"boxes": [], "things": [{"box": 0, "n": 0}]}]
    shelves += [{"boxes": [{"kg": 1}] * 2, "things": [{"box": None, "n": 0}, {"box": 1, "n": 1}]}]
    expected = [
        [[x["n"] for x in row["things"] if x["box"] == k] for k in range(len(row["boxes"]))][::-1]
        for row in shelves
    ]
    for rows, compile in variants(ak.Array(shelves, with_name="Shelf")):
        found = sr.follow(rows.boxes[:, ::-1], "things", back="box")
        assert computed(found.n, compile).to_list() == expected
    with pytest.raises(TypeError, match="both ways"):
        sr.follow(rows.boxes, "things", "kg", back="box")


def test_some_of_the_fields_stay_linked():
    for rows, compile in variants(ak.Array([x | {"n": 1} for x in ROWS], with_name="Shelf")):
        found = sr.follow(rows[1:, ["things", "boxes"]].things, "boxes", "box")
        assert computed(found.kg, compile).to_list() == [[None], [None, 7]]
    assert sr.Array(ROWS, with_name="Other")[["boxes"]].type.content.record_name is None
