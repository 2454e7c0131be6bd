"""Small files in NanoAOD's shape, with ``Runs`` trees that count more events than they hold."""

import awkward as ak
import numpy as np
import uproot

ROWS, BASKET = 30, 10
TITLES = {"genWeight": "generator weight", "nJet": "slimmed jets", "Jet_pt": "pt, in GeV"}


def events(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(0, 4, ROWS)
    jets = {name: ak.unflatten(random.random(counts.sum()), counts) for name in ("pt", "eta")}
    return {"genWeight": random.random(ROWS) + 1, "Jet": ak.zip(jets)}


def sumw(seed):
    return [100.0 * seed, 0.5]


def write(folder, seed, titles=TITLES, runs=True):
    """Write events in three baskets, and return the path."""
    path, columns = str(folder / f"{seed}.root"), events(seed)
    with uproot.recreate(path) as file:
        types = {name: ak.Array(each).type.content for name, each in columns.items()}
        tree = file.mktree("Events", types, initial_basket_capacity=1)
        # The header is written again, with these, when the tree outgrows its one basket.
        for branch in tree._cascading._branch_data:
            if branch["kind"] != "record":
                branch["fTitle"] = titles.get(branch["fName"], branch["fTitle"])
        for at in range(0, ROWS, BASKET):
            tree.extend({name: each[at : at + BASKET] for name, each in columns.items()})
        if runs:
            rows = {"run": np.full(2, seed), "genEventCount": np.array([50, 7])}
            scales = ak.Array([[1.0, 2.0], [1.0, 4.0]])
            file.mktree("Runs", {**rows, "genEventSumw": np.array(sumw(seed)), "Scale": scales})
            file.mktree("LuminosityBlocks", {"luminosityBlock": 10 * seed + np.arange(3)})
    return path


def corrupt(path, basket, tree="Events", branch="genWeight"):
    """Spoil one basket."""
    with uproot.open(path) as file:
        place = int(file[tree][branch].member("fBasketSeek")[basket])
    with open(path, "r+b") as file:
        file.seek(place)
        file.write(b"\xff" * 80)


def joined(paths, tree, branch):
    """Return a branch of some files, as uproot reads it."""
    found = []
    for path in paths:
        with uproot.open(path) as file:
            found += file[tree][branch].array().to_list()
    return found


def titles_of(path):
    with uproot.open(path) as file:
        return {name: each.title for name, each in file["Events"].items(recursive=False)}
