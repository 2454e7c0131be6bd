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
