import pickle

import awkward as ak
import dask
import pytest

import serrate as sr
from tests.samples import EVERY


@pytest.mark.parametrize("name", EVERY)
def test_a_typetracer_has_the_type_that_it_was_given(name):
    eager = sr.Array(EVERY[name])
    for given in (str(EVERY[name].type), eager.type, eager.type.content):
        assert str(sr.typetracer(given).type) == f"## * {EVERY[name].type.content}"
    assert sr.to_backend(eager, "typetracer").type == sr.typetracer(eager.type).type


def test_a_function_reveals_its_type_and_columns():
    def leading(events):
        return ak.firsts(events.jets[events.jets.pt > events.met].eta)

    rows = ak.Array([{"met": 1, "run": 2, "jets": [{"pt": 1.5, "eta": True, "phi": 0.5}]}])
    result = pickle.loads(pickle.dumps(leading(sr.to_backend(rows, "typetracer"))))
    assert str(result.type.content) == str(leading(rows).type.content)
    assert sr.necessary_columns(result) == {"met", "jets.pt", "jets.eta"}
    assert sr.backend(result) == "typetracer"
    assert "no data" in sr.explain(result)


@pytest.mark.parametrize("compute", [sr.compute, dask.compute, sr.Array.compute])
@pytest.mark.parametrize("function", [lambda x: x, sr.sum, lambda x: sr.num(x, axis=0)])
def test_it_refuses_to_be_computed(compute, function):
    with pytest.raises(TypeError, match="it has a type, but no data"):
        compute(function(sr.typetracer("var * int64")))


def test_a_lazy_array_keeps_its_data_on_the_typetracer_backend():
    lazy = sr.from_awkward(ak.Array([1, 2]), npartitions=2)
    assert sr.to_backend(lazy, "typetracer").compute().to_list() == [1, 2]


def test_a_record_becomes_a_lazy_record():
    assert str(sr.to_backend(sr.Record({"x": 1}), "typetracer").type) == "{x: int64}"


def test_the_deepest_type_can_be_traced():
    text = "union[?bool, option[var * " * 63 + "int8" + "]]" * 63
    assert str(sr.typetracer(text).type) == f"## * {text}"


def test_only_a_type_is_accepted():
    with pytest.raises(TypeError, match="needs a type, but got list"):
        sr.typetracer([1])
