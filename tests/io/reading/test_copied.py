"""A skim refuses to lose a column of a file that was not looked at, and only then."""

import contextlib
import json
import pickle

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from serrate.io.formats import JSON, PARQUET
from serrate.io.root.format import ROOT

ROWS = [{"x": k, "z": 0.5, "jets": [{"pt": 1.0, "eta": 2.0}] * k} for k in (2, 1)]
ODD_ROWS = [row | {"extra": 5} for row in ROWS]
ODD_JETS = [row | {"jets": [jet | {"extra": 5} for jet in row["jets"]]} for row in ROWS]
LOST = r"(?s)extra.*scan=\"all\""


@pytest.fixture(autouse=True)
def look_at_two_files(monkeypatch):
    for name, format in {"parquet": PARQUET, "json": JSON, "root": ROOT}.items():
        fewer = format._replace(most_files=2)
        monkeypatch.setattr(f"serrate.io.{name}.from_{name}.{name.upper()}", fewer)


@pytest.fixture(params=["parquet", "jsonl"])
def read(request, tmp_path):
    """Read three files, of which the one that is not looked at has the given rows."""

    def read(odd, **options):
        paths = [tmp_path / f"{k}.{request.param}" for k in range(3)]
        for path, rows in zip(paths, [ROWS, odd, ROWS], strict=True):
            if request.param == "parquet":
                pq.write_table(pa.Table.from_pylist(rows), path)
            else:
                path.write_text("\n".join(map(json.dumps, rows)))
        return (sr.from_parquet if request.param == "parquet" else sr.from_json)(paths, **options)

    return read


MOVES = {
    "nothing": lambda rows: rows,
    "cut": lambda rows: rows[rows.x > 1],
    "mask": lambda rows: rows.mask[rows.x > 1],
    "slice": lambda rows: rows[1:-1],
    "name": lambda rows: sr.with_name(rows, "Event"),
    "copy": sr.copy,
    "merge options": lambda rows: sr.merge_option_of_records(rows.mask[rows.x > 1], axis=0),
    "broadcast fields": lambda rows: sr.broadcast_fields(rows, rows[["x"]])[0],
    "pickle": lambda rows: pickle.loads(pickle.dumps(rows)),
    "where": lambda rows: sr.where(rows.x > 1, rows, rows),
    "repartition": lambda rows: rows.repartition(npartitions=2),
    "partitions": lambda rows: rows.partitions[1:],
    "concatenate": lambda rows: sr.concatenate([rows, rows]),
    "concatenate with others": lambda rows: sr.concatenate([rows[rows.fields][:0], rows]),
    "sort": lambda rows: sr.sort_by(rows, "x"),
    "first of a sort": lambda rows: sr.sort_by(rows, "x")[:3],
    "group": lambda rows: sr.flatten(sr.group_by(rows, "x")),
    "first of each group": lambda rows: sr.firsts(sr.group_by(rows, "x")),
    "join": lambda rows: sr.flatten(sr.join(rows.x, rows, "x")),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_rows_without_a_field_still_stand_for_all_the_others(read, move, tmp_path):
    events = read(ODD_ROWS)
    for skim in (move(sr.without_field(events, "z")), sr.without_field(move(events), "z")):
        with pytest.raises(ValueError, match=LOST):
            sr.to_parquet(skim, tmp_path / "out", compute=True)
    expected = move(events[["x", "jets"]]).compute().to_list()
    assert move(events)[["x", "jets"]].compute().to_list() == expected
    assert sr.without_field(move(read(ROWS)), "z").compute().to_list() == expected


@pytest.mark.parametrize(
    "use",
    [
        lambda rows: rows.compute(),
        lambda rows: rows.persist(),
        lambda rows: list(rows.iter_batches(2)),
        lambda rows: sr.map_partitions(lambda part: part, rows).compute(),
    ],
)
def test_so_do_rows_with_a_field_replaced(read, use):
    events = read(ODD_ROWS)
    with pytest.raises(ValueError, match=LOST):
        use(sr.with_field(events, events.x + 1, "z"))


def test_so_do_records_of_which_no_value_is_read(read):
    events = read(ODD_JETS)
    jets = sr.with_field(sr.without_field(events.jets, "eta"), 0, "pt")
    with pytest.raises(ValueError, match=LOST):
        jets.compute()


def test_so_do_the_merged_records_of_a_union(read):
    mixed = sr.concatenate([sr.without_field(read(ODD_ROWS), "z"), sr.Array([{"w": 1}])])
    with pytest.raises(ValueError, match=LOST):
        sr.merge_union_of_records(mixed, axis=0).compute()


def test_only_the_records_that_are_copied_count(read):
    events = read(ODD_JETS)
    with pytest.raises(ValueError, match=LOST):
        sr.without_field(events, ("jets", "eta")).compute()
    assert sr.without_field(events, "jets").compute().to_list()[2] == {"x": 2, "z": 0.5}
    slim = sr.with_field(events, events.jets[["pt"]], "jets")
    assert slim.compute().jets.to_list()[3] == [{"pt": 1.0}]


@pytest.mark.parametrize(
    ("columns", "is_lost"),
    [("jets", True), ("*", True), ("jets.e*", True), ("jets.p*", False), ("jets.eta", False)],
)
def test_a_field_that_the_readers_columns_match_counts(read, columns, is_lost):
    with pytest.raises(ValueError, match=LOST) if is_lost else contextlib.nullcontext():
        assert len(read(ODD_JETS, columns=columns).compute()) == 6


@pytest.mark.parametrize(
    ("extra", "is_lost"),
    [({"pt": 5}, True), ([{"a": [{"pt": 5}]}], True), ({"eta": 5}, False), (5, False)],
)
def test_so_does_one_that_they_match_within(read, extra, is_lost):
    rows = [row | {"extra": extra} for row in ROWS]
    jets = [row | {"jets": [jet | {"extra": extra} for jet in row["jets"]]} for row in ROWS]
    for odd in (rows, jets):
        with pytest.raises(ValueError, match=LOST) if is_lost else contextlib.nullcontext():
            assert len(read(odd, columns="*.pt").compute()) == 6


def test_so_does_one_in_a_record_that_they_left_out(read):
    for rows in (ROWS, [{"x": 1}]):
        assert read(rows, columns="*x*").compute().fields == ["x"]
    with pytest.raises(ValueError, match=LOST):
        read(ODD_JETS, columns="*x*").compute()
    assert sr.sum(read(ODD_JETS, columns="*x*").x).compute() == 9


def test_so_does_one_of_a_group_that_the_schema_would_make(tmp_path):
    paths = nanoaod(tmp_path, 3, "Tau_pt")
    assert sr.from_root(paths, schema="nanoaod", columns="*.eta").compute().fields == ["Jet"]
    with pytest.raises(ValueError, match=r'(?s)Tau_pt.*scan="all"'):
        sr.from_root(paths, schema="nanoaod", columns="*.pt").compute()


def test_picking_all_known_fields_counts_only_in_a_write(read, tmp_path):
    jets = read(ODD_JETS).jets
    assert sr.sum((jets.pt * jets.eta).repartition(npartitions=2)).compute() == 18
    rebuilt = sr.zip({name: jets[name] for name in jets.fields})
    assert len(rebuilt.compute()) == 6
    with pytest.raises(ValueError, match=LOST):
        sr.to_parquet(rebuilt, tmp_path / "out", compute=True)


def test_looking_at_all_files_keeps_the_column(read, tmp_path):
    whole = sr.without_field(read(ODD_ROWS, scan="all"), "z")
    written = sr.to_parquet(whole, tmp_path / "out", compute=True)
    assert pq.read_table(written)["extra"].to_pylist() == [None, None, 5, 5, None, None]


def test_naming_all_the_known_columns_makes_another_array(tmp_path):
    for k, rows in enumerate([[{"x": 1}], [{"x": 2, "extra": 5}], [{"x": 3}]]):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"{k}.parquet")
    named, whole = sr.from_parquet(tmp_path, columns="x"), sr.from_parquet(tmp_path)
    assert named.compute().x.to_list() == [1, 2, 3]
    with pytest.raises(ValueError, match=LOST):
        whole.compute()


def nanoaod(folder, count, extra):
    paths = [str(folder / f"{k:02}.root") for k in range(count)]
    for k, path in enumerate(paths):
        jets = {"pt": ak.Array([[1.0], []]), "eta": ak.Array([[2.0], []])}
        jets |= {"extra": jets["pt"]} if (k, extra) == (count - 2, "Jet_extra") else {}
        columns = {"run": np.arange(2), "HLT_A": np.ones(2, bool), "Jet": ak.zip(jets)}
        columns |= {extra: np.ones(2, bool)} if k == count - 2 and "extra" not in jets else {}
        with uproot.recreate(path) as file:
            file.mktree("Events", {k: ak.type(x).content for k, x in columns.items()})
            file["Events"].extend(columns)
    return paths


@pytest.mark.parametrize(
    ("extra", "harmless"), [("HLT_extra", "HLT"), ("Jet_extra", "Jet"), ("extra", None)]
)
def test_a_schemas_group_takes_its_unknown_columns_with_it(tmp_path, extra, harmless):
    events = sr.from_root(nanoaod(tmp_path, 3, extra), schema="nanoaod")
    for name in ("HLT", "Jet", "run"):
        if name == harmless:
            assert len(sr.without_field(events, name).compute()) == 6
        else:
            with pytest.raises(ValueError, match=LOST):
                sr.without_field(events, name).compute()


def test_the_columns_and_the_remedy_under_a_schema(tmp_path):
    def read(**options):
        return sr.from_root(paths, schema="nanoaod", **options).compute()

    paths = nanoaod(tmp_path, 3, "Jet_extra")
    for columns in ("Jet", "Jet_*", "Jet.*"):
        with pytest.raises(ValueError, match=r'Jet_extra.*\n.*scan="all", and in defaults='):
            read(columns=columns)
    assert read(columns=["Jet.pt", "HLT*"]).fields == ["HLT", "Jet"]
    extra = read(columns="Jet", scan="all", defaults={"Jet.extra": 0.0}).Jet.extra
    assert sr.flatten(extra).to_list() == [0, 1, 0]


def test_a_batch_run_refuses_too(tmp_path):
    fileset = {"a": nanoaod(tmp_path, ROOT.most_files + 1, "HLT_extra")}

    def skim(name):
        def analyse(events):
            return sr.to_root(sr.without_field(events, name), tmp_path / name)

        return sr.run(analyse, fileset, schema="nanoaod")

    with pytest.raises(ValueError, match=LOST):
        skim("Jet")
    assert skim("HLT").report.rows == {"a": 42}
