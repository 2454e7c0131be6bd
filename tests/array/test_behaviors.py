import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed, variants


@sr.register_behavior("Interval")
class Interval:
    @property
    def width(self):
        return self.high - self.low

    @property
    def fields(self):
        raise AssertionError("an attribute of Array comes first")

    def holds(self, value):
        return (self.low <= value) & (value < self.high)

    def __add__(self, shift):
        return sr.zip({"low": self.low + shift, "high": self.high + shift}, with_name="Interval")

    __radd__ = __add__


INTERVALS = sr.to_awkward(
    sr.with_name([[{"low": 1, "high": 4}, None], [], [{"low": 0, "high": 1}]], "Interval")
)


@pytest.mark.parametrize(("intervals", "compile"), variants(INTERVALS))
def test_properties_methods_and_operators(intervals, compile):
    shifted = np.add(sr.num(intervals), intervals + 10)
    width, holds, shifted = computed((intervals.width, intervals.holds(2), shifted), compile)
    assert width.to_list() == [[3, None], [], [1]]
    assert holds.to_list() == [[True, None], [], [False]]
    assert shifted.low.to_list() == [[13, None], [], [11]]
    assert str(shifted.type) == "3 * var * ?Interval[low: int64, high: int64]"


def test_a_name_is_an_attribute_then_a_field_then_a_property():
    intervals = sr.with_field(sr.with_field(INTERVALS, 99, "width"), 0, "ndim")
    assert intervals.fields == ["low", "high", "width", "ndim"]
    assert intervals.ndim == 2
    assert intervals["ndim"][0, 0] == 0
    assert intervals.width[0, 0] == 99


def test_a_single_record_has_its_behaviour():
    assert sr.from_awkward(INTERVALS)[0, 0].width == 3


def test_an_operator_that_the_behaviour_lacks_is_refused():
    with pytest.raises(ValueError, match=r"np\.multiply to Interval"):
        sr.from_awkward(INTERVALS) * 2


def test_a_misspelt_property_is_suggested():
    with pytest.raises(AttributeError, match="Did you mean 'width'"):
        _ = sr.from_awkward(INTERVALS).widht
