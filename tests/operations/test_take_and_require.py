import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed, variants

TABLE = np.array([0.5, 1.5, 4.0], np.float32)


@pytest.mark.parametrize(
    ("mode", "indexes"), [("raise", [2, -3, 0]), ("clip", [7, -1, 1]), ("wrap", [7, -5, 3])]
)
def test_take_is_numpys_at_any_depth(mode, indexes):
    a, b, c = np.take(TABLE, indexes, mode=mode).tolist()
    for ours, compile in variants(ak.Array([[indexes[0], None], [], None, indexes[1:]])):
        result = computed(sr.take(TABLE, ours, mode=mode), compile)
        assert result.to_list() == [[a, None], [], None, [b, c]]
        assert str(result.type) == "4 * option[var * ?float32]"


def test_take_refuses_what_the_table_lacks():
    for ours, compile in variants(ak.Array([[0], [], [-4]])):
        with pytest.raises(IndexError, match="index -4 is out of range for a table of 3"):
            computed(sr.take(TABLE, ours), compile)
        with pytest.raises(IndexError, match="a table of 0"):
            computed(sr.take(TABLE[:0], ours, mode="clip"), compile)
    with pytest.raises(TypeError, match="indexes of type float64"):
        sr.take(TABLE, sr.Array([1.0]))


def test_require_shows_the_first_item_that_fails_and_ignores_absent_ones():
    options = {"remedy": "Mend it.", "error": LookupError}
    events = ak.Array({"x": [[1, None], [], [-2, 3, -5], [4]], "name": ["a", "b", "µ" * 30, "d"]})
    for ours, compile in variants(events):
        x = ours.x.mask[ours.x > 0]
        passed = computed(sr.require(x, x > 0, "{}", x), compile)
        assert passed.to_list() == [[1, None], [], [None, 3, None], [4]]
        with pytest.raises(LookupError, match=rf"(?s)^-2 in {'µ' * 24}\.\.\.\n.*Mend it\.$"):
            computed(
                sr.require(ours.x, ours.x > 0, "{} in {}", ours.x, ours.name, **options), compile
            )
