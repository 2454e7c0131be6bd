"""Write toy NanoAOD files, their corrections and a fileset, so that the examples need no download.

    python examples/synthetic.py FOLDER

Particles decay isotropically, and their momenta are blurred. Nothing here is a measurement, or fit
to be compared with one: rates, corrections and the "data" are all made up.
"""

import json
from pathlib import Path

import awkward as ak
import click
import numpy as np
import uproot

TOP, W, Z, BOTTOM, MUON = 172.5, 80.4, 91.19, 4.8, 0.106
CROSS_SECTIONS = {"ttbar": 120.0, "single top": 70.0, "W + jets": 300.0, "Z + jets": 110.0}
RUN, BLOCKS, GOOD_BLOCKS = 300_000, 100, 90
BASKET = 50_000


def produce(rng, size, mass):
    """Return (px, py, pz, E) of particles with soft transverse momenta."""
    px, py, pz = rng.normal(0, [[35], [35], [250]], (3, size))
    return np.array([px, py, pz, np.sqrt(px**2 + py**2 + pz**2 + mass**2)])


def decay(rng, parent, first, second):
    """Return two daughters with the given masses."""
    p, energy = parent[:3], parent[3]
    mass = np.sqrt(energy**2 - (p**2).sum(axis=0))
    own_energy = (mass**2 + first**2 - second**2) / (2 * mass)
    direction = rng.normal(size=p.shape)
    own = direction / np.linalg.norm(direction, axis=0) * np.sqrt(own_energy**2 - first**2)
    along = (own * p).sum(axis=0)
    boosted = own + p * (along / (energy + mass) + own_energy) / mass
    daughter = np.array([*boosted, (own_energy * energy + along) / mass])
    return daughter, parent - daughter


def collide(rng, process, size):
    """Return the muons, the neutrino, and each quark with its flavour."""
    if process == "Z + jets":
        mass = np.clip(Z + 1.25 * rng.standard_cauchy(size), 20, 250)
        return decay(rng, produce(rng, size, mass), MUON, MUON), np.zeros((4, size)), []
    if process == "W + jets":
        boson, quarks = produce(rng, size, W), []
    else:
        partner = TOP if process == "ttbar" else 0.0
        system = produce(rng, size, TOP + partner + 5 + rng.gamma(2, 70, size))
        top, other = decay(rng, system, TOP, partner)
        boson, bottom = decay(rng, top, W, BOTTOM)
        quarks = [(bottom, 5), (other, 0)]
        if process == "ttbar":
            hadronic, antibottom = decay(rng, other, W, BOTTOM)
            quarks[1:] = [(antibottom, 5), *zip(decay(rng, hadronic, 0, 0), (0, 4), strict=True)]
    muon, neutrino = decay(rng, boson, MUON, 0)
    return [muon], neutrino, quarks


def polar(momenta):
    """Return the pt, eta and phi of some particles, each with a row for each event."""
    px, py, pz, _ = np.reshape(momenta, (len(momenta), 4, -1)).transpose(1, 2, 0)
    pt = np.hypot(px, py)
    return pt, np.arcsinh(pz / pt), np.arctan2(py, px)


def collection(kept, **fields):
    """Return lists of records, by falling pt, from tables that have a row for each event."""
    order = np.argsort(-fields["pt"], axis=1)
    kept = np.take_along_axis(kept, order, axis=1)
    types = {"f": np.float32, "i": np.int32, "b": np.bool_}
    columns = {
        name: np.take_along_axis(x, order, axis=1)[kept].astype(types[x.dtype.kind])
        for name, x in fields.items()
    }
    return ak.unflatten(ak.zip(columns), kept.sum(axis=1))


def jets_of(rng, quarks, size):
    """Return the reconstructed and the generated jets: the quarks', and some from radiation."""
    shape = size, 6
    pt = (15 + rng.exponential(35, shape)) * (rng.random(shape) < 0.33)
    eta, phi = rng.normal(0, 1.7, shape), rng.uniform(-np.pi, np.pi, shape)
    flavour = rng.choice([0, 4, 5], shape, p=[0.85, 0.09, 0.06])
    if quarks:
        momenta, flavours = zip(*quarks, strict=True)
        pt, eta, phi = map(np.hstack, zip((pt, eta, phi), polar(momenta), strict=True))
        flavour = np.hstack([flavour, np.tile(flavours, (size, 1))])
    shape, seen = pt.shape, (pt > 15) & (abs(eta) < 4.7)
    mass = pt * rng.uniform(0.05, 0.15, shape)
    generated = seen & (rng.random(shape) < 0.95)
    rank = np.argsort(np.argsort(np.where(generated, -pt, 0), axis=1), axis=1)
    response = rng.normal(1, 0.08, shape)
    jets = collection(
        seen,
        pt=pt * response,
        eta=eta,
        phi=phi,
        mass=mass * response,
        area=rng.normal(0.5, 0.02, shape),
        rawFactor=rng.normal(0.08, 0.01, shape),
        jetId=rng.choice([0, 2, 6], shape, p=[0.01, 0.02, 0.97]),
        btagDeepFlavB=rng.beta(np.where(flavour == 5, 1.2, 0.2), np.where(flavour == 5, 0.4, 2.5)),
        hadronFlavour=flavour,
        genJetIdx=np.where(generated, rank, -1),
    )
    return jets, collection(generated, pt=pt, eta=eta, phi=phi, mass=mass)


def simulate(rng, process, size):
    """Return the events of one process, with NanoAOD's names."""
    muons, neutrino, quarks = collide(rng, process, size)
    pt, eta, phi = polar(muons)
    charge = rng.choice([-1, 1], (size, 1)) * (-1) ** np.arange(len(muons))
    mass = np.full(pt.shape, MUON)
    particles = collection(pt > 0, pt=pt, eta=eta, phi=phi, mass=mass, pdgId=-13 * charge)
    muons = collection(
        (pt > 5) & (abs(eta) < 2.4),
        pt=pt * rng.normal(1, 0.015, pt.shape),
        eta=eta,
        phi=phi,
        mass=mass,
        charge=charge,
        tightId=rng.random(pt.shape) < 0.95,
        pfRelIso04_all=rng.exponential(0.05, pt.shape),
    )
    shape = size, 2
    electrons = collection(
        rng.random(shape) < 0.1,
        pt=7 + rng.exponential(15, shape),
        eta=rng.uniform(-2.5, 2.5, shape),
        phi=rng.uniform(-np.pi, np.pi, shape),
        mass=np.zeros(shape),
        charge=rng.choice([-1, 1], shape),
        cutBased=rng.integers(0, 5, shape),
    )
    jets, generated = jets_of(rng, quarks, size)
    x, y = neutrino[:2] + rng.normal(0, 15, (2, size))
    pileup = rng.gamma(9, 3.5, size)
    numbers = {
        "MET_pt": np.hypot(x, y),
        "MET_phi": np.arctan2(y, x),
        "MET_MetUnclustEnUpDeltaX": rng.normal(0, 3, size),
        "MET_MetUnclustEnUpDeltaY": rng.normal(0, 3, size),
        "fixedGridRhoFastjetAll": 0.6 * pileup * rng.normal(1, 0.1, size),
        "Pileup_nTrueInt": pileup,
        "genWeight": rng.choice([1, -1], size, p=[0.97, 0.03]),
    }
    columns = {name: values.astype(np.float32) for name, values in numbers.items()}
    columns["HLT_IsoMu27"] = ak.any(muons.pt > 27, axis=1) & (rng.random(size) < 0.95)
    lists = {"Muon": muons, "Electron": electrons, "Jet": jets}
    return ak.zip(columns | lists | {"GenJet": generated, "GenPart": particles}, depth_limit=1)


def pseudo_data(rng, luminosity):
    """Return a mixture of the processes, without what only a simulation knows."""
    sizes = {name: 1 + rng.poisson(luminosity * x) for name, x in CROSS_SECTIONS.items()}
    events = ak.concatenate([simulate(rng, name, size) for name, size in sizes.items()])
    for field in ["genWeight", "Pileup_nTrueInt", "GenJet", "GenPart"]:
        del events[field]
    del events["Jet", "hadronFlavour"], events["Jet", "genJetIdx"]
    return events


def write_events(path, events, run):
    """Write events as a tree, and give each its identifying numbers."""
    number = np.arange(len(events), dtype=np.uint64)
    columns = {
        "run": np.full(len(events), run, np.uint32),
        "luminosityBlock": (1 + number % BLOCKS).astype(np.uint32),
        "event": number,
        **{name: events[name] for name in events.fields},
    }
    with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
        tree = file.mktree("Events", {name: ak.type(x).content for name, x in columns.items()})
        for start in range(0, len(events), BASKET):
            tree.extend({name: x[start : start + BASKET] for name, x in columns.items()})


def binning(variable, edges, content):
    node = {"nodetype": "binning", "input": variable, "flow": "clamp"}
    return node | {"edges": edges, "content": content}


def category(variable, content):
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": variable, "content": items}


def formula(expression, variables, *parameters):
    node = {"nodetype": "formula", "parser": "TFormula", "expression": expression}
    return node | {"variables": variables, "parameters": parameters}


def signature(name, inputs):
    types = {"systematic": "string", "flavour": "int"}
    variables = [{"name": x, "type": types.get(x, "real")} for x in inputs]
    return {"name": name, "inputs": variables, "output": {"name": "factor", "type": "real"}}


def correction(name, inputs, data):
    return signature(name, inputs) | {"version": 1, "data": data}


def corrections():
    """Return jet corrections and scale factors, in correctionlib's schema and with CMS's names."""
    edges = [-5.2, -3.0, -2.5, -1.3, 0.0, 1.3, 2.5, 3.0, 5.2]

    def by_eta(node):
        return binning("JetEta", edges, [node(ring) for ring in (3, 2, 1, 0, 0, 1, 2, 3)])

    def varied(node):
        return category("systematic", {"nom": node(0), "up": node(1), "down": node(-1)})

    def offset(ring):
        return formula("max(0.5,1-[0]*y*z/x)", ["JetPt", "JetA", "Rho"], 0.03 + 0.01 * ring)

    def response(ring):
        return formula("[0]+[1]/(pow(log10(x),2)+2)", ["JetPt"], 1.07, 0.12 + 0.02 * ring)

    def uncertainty(ring):
        return formula("[0]+[1]/x", ["JetPt"], 0.01 + 0.005 * ring, 0.6)

    def resolution(ring):
        return formula("sqrt([0]*y/(x*x)+0.1/x+0.004)", ["JetPt", "Rho"], 0.1 + 0.05 * ring)

    def ratio(ring):
        return varied(lambda shift: 1.06 + 0.03 * ring + 0.04 * shift)

    def pileup(shift):
        return binning(
            "n", [0.0, 20.0, 30.0, 40.0, 99.0], [1 + x * (1 + shift) / 50 for x in (2, 1, -1, -2)]
        )

    def muon(shift):
        factors = [x + 0.01 * shift for x in (0.98, 0.99, 1.0, 0.97, 0.98, 0.99)]
        node = {"nodetype": "multibinning", "inputs": ["abseta", "pt"], "flow": "clamp"}
        return node | {"edges": [[0.0, 1.2, 2.4], [20.0, 40.0, 80.0, 200.0]], "content": factors}

    def btag(shift):
        heavy = formula("[0]+0.01*log(x)", ["pt"], 0.955 + 0.025 * shift)
        return category("flavour", {0: 1.02 + 0.1 * shift, 4: heavy, 5: heavy})

    named = "Toy_MC_{}_AK4".format
    jet = ["JetA", "JetEta", "JetPt", "Rho"]
    stack = [named("L1FastJet"), named("L2Relative")]
    compound = {"inputs_update": ["JetPt"], "input_op": "*", "output_op": "*", "stack": stack}
    return {
        "schema_version": 2,
        "corrections": [
            correction(stack[0], jet, by_eta(offset)),
            correction(stack[1], jet[1:3], by_eta(response)),
            correction(named("Total"), jet[1:3], by_eta(uncertainty)),
            correction(named("PtResolution"), jet[1:], by_eta(resolution)),
            correction(named("ScaleFactor"), ["JetEta", "systematic"], by_eta(ratio)),
            correction("pileup", ["n", "systematic"], varied(pileup)),
            correction("muon", ["abseta", "pt", "systematic"], varied(muon)),
            correction("btag", ["flavour", "pt", "systematic"], varied(btag)),
        ],
        "compound_corrections": [
            signature(f"Toy_{kind}_L1L2L3Res_AK4", jet) | compound for kind in ("MC", "DATA")
        ],
    }


def write(folder, size):
    """Write everything, with ``size`` events of each process. Return the fileset."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    factors, golden = folder / "corrections.json", folder / "golden.json"
    factors.write_text(json.dumps(corrections()))
    golden.write_text(json.dumps({RUN: [[1, GOOD_BLOCKS]]}))
    rng, fileset = np.random.default_rng(0), {}
    luminosity = 2 * size / sum(CROSS_SECTIONS.values())

    def add(name, events, run, **metadata):
        path = folder / f"{name.replace(' + ', '_').replace(' ', '_')}.root"
        write_events(path, events, run)
        fileset[name] = {"files": [str(path)], "metadata": metadata}

    jets = {"path": str(factors), "jec_tag": "Toy", "jet_type": "AK4"}
    for run, (name, xsec) in enumerate(CROSS_SECTIONS.items(), start=1):
        add(
            name,
            simulate(rng, name, size),
            run,
            xsec=xsec,
            luminosity=luminosity * GOOD_BLOCKS / BLOCKS,
            jets=jets | {"data_type": "MC", "jer_tag": "Toy", "unc_sources": ["Total"]},
            scale_factors=str(factors),
        )
    data = pseudo_data(rng, luminosity)
    add("data", data, RUN, jets=jets | {"data_type": "DATA"}, lumi_mask=str(golden))
    (folder / "fileset.json").write_text(json.dumps(fileset, indent=2))
    return fileset


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False))
@click.option("--events", type=click.IntRange(min=1), default=100_000, help="For each process.")
def main(folder, events):
    write(folder, events)
    click.echo(f"Wrote {Path(folder) / 'fileset.json'}, and the files that it lists.")


if __name__ == "__main__":
    main()
