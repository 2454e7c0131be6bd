"""Random rows, written as files of differing types in a random order, come back as they were."""

import json
from random import Random

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from tests.differential.steps import STEPS
from tests.oracle import assert_same_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REDUCERS = [
    *("sum", "prod", "min", "max", "count", "count_nonzero", "any", "all", "argmin", "argmax"),
    *("mean", "var", "std", "ptp", "nansum", "nanmax"),
]
VALUES = {
    "null": [None],
    "uint8": [0, 1, 200],
    "int16": [-300, 2, 0],
    "int32": [70_000, -1, 3],
    "int64": [2**33, 4, -5],
    "float32": [0.5, -1.25, 3.0],
    "float64": [0.1, 2.5, -1e3],
}


def random_file(random):
    """Return the rows of one file, and the narrowest Arrow type for each of its columns."""
    dtypes = {name: random.choice(list(VALUES)) for name in ("n", "xs", "pt")}
    has_nulls, longest = random.random() < 0.4, random.choice([0, 2, 3])

    def number(name):
        return None if has_nulls and random.random() < 0.3 else random.choice(VALUES[dtypes[name]])

    def some(make):
        is_null = has_nulls and random.random() < 0.2
        return None if is_null else [make() for _ in range(random.randint(0, longest))]

    n, xs, pt = map(pa.type_for_alias, dtypes.values())
    columns = {
        "n": (n, lambda: number("n")),
        "xs": (pa.list_(xs), lambda: some(lambda: number("xs"))),
        "jets": (pa.list_(pa.struct({"pt": pt})), lambda: some(lambda: {"pt": number("pt")})),
        "id": (pa.int8(), lambda: 1),
    }
    names = [name for name in columns if name == "id" or random.random() < 0.85]
    random.shuffle(names)
    rows = [{name: columns[name][1]() for name in names} for _ in range(random.randint(0, 4))]
    return rows, pa.schema({name: columns[name][0] for name in names})


def with_pyarrow(path, rows, schema):
    pq.write_table(pa.Table.from_pylist(rows, schema), path)


def with_awkward(path, rows, schema):
    if rows:
        ak.to_parquet(ak.Array(rows), path)
    else:
        with_pyarrow(path, rows, schema)


def as_json(path, rows, schema):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


ANCHOR = (
    [{"n": 1, "xs": [1], "jets": [{"pt": 1}], "id": 1}],
    pa.schema(
        {
            "n": pa.uint8(),
            "xs": pa.list_(pa.uint8()),
            "jets": pa.list_(pa.struct({"pt": pa.uint8()})),
            "id": pa.int8(),
        }
    ),
)
"""A file that makes sure that each column exists somewhere."""


def written(random, folder, writers, suffix):
    """Return some files in a random order, and all their rows in that order."""
    files = [ANCHOR, *(random_file(random) for _ in range(random.randint(1, 4)))]
    random.shuffle(files)
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{k}.{suffix}" for k in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        random.choice(writers)(path, *file)
    return paths, [{k: row.get(k) for k in ANCHOR[1].names} for rows, _ in files for row in rows]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("read", "writers", "suffix"),
    [
        (sr.from_parquet, [with_pyarrow, with_awkward], "parquet"),
        (sr.from_json, [as_json], "jsonl"),
    ],
)
def test_rows_come_back_under_every_reducer(tmp_path, seed, read, writers, suffix):
    random = Random(seed)
    paths, rows = written(random, tmp_path, writers, suffix)
    ours, theirs = read(paths), ak.Array(rows)
    assert ours.compute().to_list() == rows
    again = read(random.sample(paths, len(paths)))
    assert all(ours[name].type == again[name].type for name in ours.fields)

    def results(x, library):
        columns = [(x.n, None), (x.xs, None), (x.xs, 1), (x.jets.pt, None), (x.jets.pt, 1)]
        floats = [(library.values_astype(each, np.float64), axis) for each, axis in columns]
        return [getattr(library, name)(x, axis=axis) for name in REDUCERS for x, axis in floats]

    (found,) = sr.compute(results(ours, sr), scheduler="sync")
    # Serrate's eager arrays are checked against Awkward's elsewhere, where their quirks are known.
    for lazy, eager in zip(found, results(sr.from_awkward(theirs), sr), strict=True):
        assert_same_values(lazy, eager, rel=1e-9)
    assert sr.sum(ours.xs).compute() == pytest.approx(ak.sum(theirs.xs), rel=1e-6)


@pytest.mark.parametrize("step", STEPS)
def test_a_dataset_gives_the_same_answer_beside_datasets_of_other_types(datasets, step):
    def analyse(events):
        try:
            return eval(step, {"ak": ak, "np": np, "x": events.x, "a": 1})
        except (ValueError, TypeError, IndexError, AttributeError, NotImplementedError):
            return "refused"

    alone = {}
    for name, path in datasets.items():
        try:
            (alone[name],) = sr.compute(analyse(sr.from_parquet(path)), scheduler="sync")
        except (ValueError, IndexError):
            continue
    fileset = {name: [datasets[name]] for name in Random(step).sample(list(alone), len(alone))}
    together = sr.run(analyse, fileset, scheduler="sync").outputs
    for name, expected in alone.items():
        assert str(getattr(together[name], "type", "")) == str(getattr(expected, "type", ""))
        assert repr(sr.to_list(together[name])) == repr(sr.to_list(expected))


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    columns = {
        "integers": [[3, 1], [2], [5, 4, 4]],
        "floats": [[0.5], [-1.5, 2.0], [1.0]],
        "missing": [[None, 1], None, [2]],
        "booleans": [[True], [False, True], [True]],
        "empty": [[], [], []],
        "records": [[{"x": 1, "y": 2.5}], [{"x": 0, "y": 1.0}], [{"x": 2, "y": 0.0}]],
    }
    for name, x in columns.items():
        ak.to_parquet(ak.Array({"x": x}), folder / f"{name}.parquet")
    return {name: str(folder / f"{name}.parquet") for name in columns}
