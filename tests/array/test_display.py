from xml.etree import ElementTree

import awkward as ak

import serrate as sr


def test_show_leaves_out_the_middle(capsys):
    sr.Array([[k] * k for k in range(100)]).show(limit_rows=4, limit_cols=14, type=True)
    assert (
        capsys.readouterr().out
        == "type: 100 * var * int64\n[[],\n [1],\n ...,\n [99, 99, 99, ...]]\n"
    )


def test_a_lazy_array_shows_its_type():
    lazy = sr.from_awkward(ak.Array([1, 2]), npartitions=2)
    assert lazy.show(stream=None) == "type: ## * int64\n(lazy, 2 partitions)"


def test_html_escapes_values_and_field_names():
    page = sr.Array([{"<b>": "<script>"}])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_fields_and_behaviours_complete():
    muons = sr.Array([{"pt": 1.0, "phi": 0.0, "two words": 1}], with_name="Momentum2D")
    assert {"pt", "px", "compute"} <= set(dir(muons))
    assert muons._ipython_key_completions_() == ["pt", "phi", "two words"]


def cells(array):
    table = ElementTree.fromstring(f"<div>{array._repr_html_()}</div>").find("table")
    return [[cell.text or "" for cell in row] for row in table.iter("tr")]


def test_records_show_as_a_table():
    rows = sr.Array([{"id": 1, "pt": [2.5, 3]}, None])
    head = [["", "id", "pt"], ["", "?int64", "option[var * float64]"]]
    assert cells(rows) == [*head, ["0", "1", "[2.5, 3]"], ["1", "None", "None"]]
    assert cells(rows.repartition(2)) == head
    assert "lazy, 2 partitions" in rows.repartition(2)._repr_html_()


def test_a_large_table_leaves_out_its_middle():
    table = cells(sr.Array({f"x{k}": list(range(100)) for k in range(50)}))
    assert (len(table), len(table[0])) == (22, 21)
    assert (table[0][-1], table[-1][0], table[12][0], table[0][11]) == ("x49", "99", "...", "...")
