"""What a user's type checker sees."""

import inspect
import re
from pathlib import Path

import pytest

import serrate as sr

ROOT = Path(__file__).parents[2]
SAMPLE = Path(__file__).with_name("typed_analysis.py")

RETURNS_ANY = {
    "to_list": "nested Python objects",
    "to_numpy": "a plain, masked or structured array, or a scalar",
    "to_awkward": "an object of an optional library",
    "to_cupy": "an object of an optional library",
    "to_jax": "an object of an optional library",
    "to_dask_array": "an object of a library that is imported late",
    "to_dask_dataframe": "an object of a library that is imported late",
    "from_iter": "its overloads give the types",
    "unzip": "its overloads give the types",
    "random.normal": "a plain number if no key is an array",
    "random.poisson": "a plain number if no key is an array",
    "random.uniform": "a plain number if no key is an array",
}
MODULES = {"": sr, "str.": sr.str, "array_api.": sr.array_api, "random.": sr.physics.random}


def test_mypy_infers_the_types_of_user_code_and_rejects_only_its_mistakes(monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(ROOT)  # For the project's strict settings, and its cache.
    report, crash, _ = api.run(["--follow-imports=silent", str(SAMPLE)])
    lines = enumerate(SAMPLE.read_text().splitlines(), 1)
    mistakes = {number for number, line in lines if line.endswith("# rejected")}
    assert set(map(int, re.findall(r":(\d+): error:", report))) == mistakes, report + crash


def test_a_public_function_returns_any_only_for_a_listed_reason():
    untyped = {
        prefix + name
        for prefix, module in MODULES.items()
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_") and function.__annotations__.get("return", "Any") == "Any"
    }
    assert untyped == RETURNS_ANY.keys()
