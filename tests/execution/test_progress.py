import pytest

import serrate as sr
from serrate.execution import progress


def two_stages():
    x = sr.Array(list(range(12))).repartition(npartitions=4)
    return sr.sum(x - sr.mean(x) > 0)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_the_bar_counts_each_stages_partitions(on_cluster, request, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_IN_A_LOG", 0)
    scheduler = request.getfixturevalue("cluster_client") if on_cluster else "threads"
    assert sr.compute(two_stages(), progress=True, scheduler=scheduler) == (6,)
    shown = capsys.readouterr().err
    assert all(f"| {done}/8 partitions" in shown for done in (0, 1, 4, 8))


def test_there_is_no_bar_unless_it_is_asked_for(capsys):
    sr.compute(two_stages())
    assert capsys.readouterr().err == ""


def test_a_failure_leaves_the_bar_unfinished(capsys):
    with pytest.raises(IndexError):
        sr.compute(sr.Array([[1], []]).repartition(2)[:, 0], progress=True)
    assert "2/2" not in capsys.readouterr().err
