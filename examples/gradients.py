"""Tune a selection, and fit a jet energy scale, by gradients over partitioned events.

Run ``python examples/gradients.py convergence.png``. It needs SciPy and Matplotlib.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import serrate as sr

W_MASS = 80.4
INJECTED_SCALE = 1.03


def simulate(count, seed, *, signal=True, scale=1.0):
    """Return toy events with two jets: those of a W boson, or else unrelated ones."""
    random = np.random.default_rng(seed)
    mass = np.full(count, W_MASS) if signal else 20 + random.exponential(60, count)
    eta, phi = random.normal(0, 0.6, count), random.uniform(-np.pi, 0, count)
    pt = mass / (2 * np.cosh(eta))
    columns = {
        "pt": np.stack([pt, pt], axis=1) * random.normal(scale, 0.1 * scale, (count, 2)),
        "eta": np.stack([eta, -eta], axis=1),
        "phi": np.stack([phi, phi + np.pi], axis=1),
        "mass": np.zeros((count, 2)),
    }
    jets = sr.from_regular(sr.zip(columns, with_name="Momentum4D"))
    events = sr.Array({"Jet": jets, "MET": random.gamma(4 if signal else 2, 12, count)})
    return events.repartition(npartitions=4).persist()


def dijet_mass(events, scale=1.0):
    jets = sr.with_field(events.Jet, events.Jet.pt * scale, "pt")
    first, second = sr.unzip(sr.combinations(jets, 2))
    return sr.flatten((first + second).mass)


def descend(loss, start):
    """Return the best parameters, and the parameters and loss at each iteration."""
    step = sr.value_and_grad(loss)
    history = [(np.array(start), step(np.array(start))[0])]

    def record(intermediate_result):
        history.append((intermediate_result.x.copy(), intermediate_result.fun))

    return minimize(step, start, jac=True, method="BFGS", tol=1e-3, callback=record).x, history


def tune_selection():
    """Return the MET cut and the mass window of the best significance, and its history."""
    signal, background = simulate(5_000, seed=1), simulate(20_000, seed=2, signal=False)

    def passing(events, cuts):
        mass = dijet_mass(events)
        window = sr.smooth_cut(mass, cuts[1], 1.0) * sr.smooth_cut(cuts[2], mass, 1.0)
        return sr.sum(sr.smooth_cut(events.MET, cuts[0], 2.0) * window)

    def loss(cuts):
        s, b = 0.05 * passing(signal, cuts), passing(background, cuts)
        return -s / np.sqrt(s + b)

    cuts, history = descend(loss, [10.0, 50.0, 110.0])
    return cuts, [-value for _, value in history]


def fit_scale():
    """Return the scale that fits simulation to shifted data, its error, and its history."""
    data = simulate(4_000, seed=3, scale=INJECTED_SCALE)
    simulation, luminosity = simulate(40_000, seed=4), 0.1

    def peak(masses, weight=None):
        histogram = sr.hist.Hist.new.Reg(20, 60, 100).Double()
        return sr.smooth_fill(histogram, masses, bandwidth=0.5, weight=weight).values(flow=True)

    observed = peak(dijet_mass(data)).compute()

    def loss(p):
        """Return Poisson's negative log-likelihood, from that of a perfect fit."""
        expected = peak(dijet_mass(simulation, p[0]), luminosity)
        return sr.sum(expected - observed - observed * np.log(expected / (observed + 1e-9)))

    # In per cent, since BFGS starts with a step of about one.
    def in_percent(p):
        return loss(1 + p / 100)

    best, history = descend(in_percent, [0.0])
    slope = sr.grad(in_percent)
    (curvature,) = (slope(best + 0.1) - slope(best - 0.1)) / 0.2
    # The simulation's own statistics add to those of the data.
    error = np.sqrt((1 + luminosity) / curvature) / 100
    return 1 + best[0] / 100, error, [1 + p[0] / 100 for p, _ in history]


def main(path):
    cuts, significances = tune_selection()
    print(f"MET > {cuts[0]:.1f} and {cuts[1]:.1f} < mass < {cuts[2]:.1f}")
    print(f"significance {significances[0]:.2f} -> {significances[-1]:.2f}")
    scale, error, scales = fit_scale()
    print(f"jet energy scale {scale:.4f} +- {error:.4f}; injected {INJECTED_SCALE}")

    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(significances, ".-")
    left.set(xlabel="iteration", ylabel="expected significance")
    right.plot(scales, ".-", label="fit")
    right.axhline(INJECTED_SCALE, color="black", linestyle=":", label="injected")
    right.axhspan(scale - error, scale + error, alpha=0.2, label="statistical error")
    right.set(xlabel="iteration", ylabel="jet energy scale", xticks=range(len(scales)))
    right.legend()
    figure.savefig(path, dpi=80)
    return significances, scale, error


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "convergence.png")
