import pytest

import serrate as sr
from serrate.batch.fileset.datasets import Entry, folder_names, read_fileset
from tests.batch.files import analyse, write

TEXTS = {
    "a.json": '{"2018": {"files": ["/a.root"],\n"treename": "T", "metadata": {"xsec": 1e-3}}}\n',
    "a.yaml": "2018:\n  files: [/a.root]\n  treename: T\n  metadata: {xsec: 1e-3}\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_byte_order_mark_and_windows_lines_change_nothing(tmp_path, name):
    (tmp_path / name).write_bytes(TEXTS[name].replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    (dataset,) = read_fileset(tmp_path / name)
    assert dataset.entries == [Entry("/a.root", "T", None, "/a.root")]
    assert dataset.metadata == {"dataset": "2018", "xsec": 0.001}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"a": ["x.root"], "a": ["y.root"]}', "'a' is listed twice"),
        ("a.yml", "a:\n  files:\n    x.root: T\n    x.root: T\n", "'x.root' is listed twice"),
        ("a.json", '{"a": [\n"x.root",]}', "line 2"),
        ("a.yaml", "", "names no dataset"),
        ("a.txt", "{}", "cannot tell the format"),
    ],
)
def test_a_bad_fileset_file_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        read_fileset(tmp_path / name)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"file": ["0.parquet"]}, "Did you mean 'files'"),
        ({"files": {"0.parquet": {"step": []}}}, "Did you mean 'steps'"),
        ({"files": {"0.parquet": {"steps": [[0, 5], [4, 9]]}}}, "overlap"),
        ({"files": {"0.parquet": {"steps": [[5, 0]]}}}, "not ranges of rows"),
        ({"files": ["0.parquet"], "metadata": [1]}, "Give a mapping"),
        ([], "has no files"),
        (["*.parqet"], "no file matches"),
        (["./0.parquet", "*.parquet"], "listed twice"),
        (["0.parquet", "1.root"], "different formats"),
        (["0.csv"], "cannot tell the format"),
    ],
)
def test_mistakes_are_reported_before_any_work(tmp_path, monkeypatch, dataset, message):
    monkeypatch.chdir(tmp_path)
    fileset = {"good": [write(tmp_path, 0)], "bad": dataset}
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        sr.run(lambda events: pytest.fail("traced"), fileset, on_bad_file="skip")


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="Did you mean schema="):
        sr.run(analyse, {"a": ["a.root"]}, shema="nanoaod")


def test_folders_are_single_distinct_names():
    names = ["ttbar", "a", "A", "..", "../a", "/a/b", "+a+b", "x" * 300, "x" * 301, "é", "_a", "\0"]
    folders = folder_names(names)
    assert folders["ttbar"] == "ttbar"
    assert len({folder.lower() for folder in folders.values()}) == len(names)
    for folder in folders.values():
        assert folder.isascii()
        assert len(folder) < 200
        assert not {"/", "\0"} & set(folder)
        assert folder[0] not in "._"
