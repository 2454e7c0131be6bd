"""Building programs for tests, by hand and at random, and comparing the ways to run them."""

import numpy as np

from serrate.backends.base import RunOptions
from serrate.backends.cpu.backend import NumpyBackend
from serrate.backends.tracer import TYPETRACER
from serrate.ir import build
from serrate.ir.failure import CheckFailedError, Failure
from serrate.ir.functions import INDEX, REDUCERS, UFUNCS, signature
from serrate.ir.program import Program

xp = TYPETRACER
FAILURE = Failure(ValueError, "bad item", "Mend it.")
DTYPES = [
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")
]


class Inputs(dict):
    """Bindings that hand out a node for each value put in them."""

    def scalar(self, value):
        key = len(self)
        self[key] = np.asarray(value)[()]
        return build.node("input", (), ("source", key), self[key].dtype)

    def buffer(self, values, length=None):
        length = self.scalar(len(values)) if length is None else length
        key = len(self)
        self[key] = np.asarray(values)
        return build.node("input", (), ("source", key), self[key].dtype, length)

    def lists(self, counts, rows=None):
        """Return counts, offsets and the total."""
        counts = self.buffer(np.array(counts, INDEX), rows)
        offsets = xp.cumulative_sum(counts)
        return counts, offsets, xp.item(offsets, counts.length)


def start(outputs, compile="always", **options):
    return NumpyBackend().start(Program(outputs), RunOptions(compile=compile, **options))


def run(outputs, bindings, compile="always"):
    """Return the outputs and totals of one tile, or None if a check fails."""
    running = start(outputs, compile)
    try:
        return [*running.feed(bindings, 1), *running.totals()]
    except CheckFailedError:
        return None


def assert_same_bits(actual, expected, label=""):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    np.testing.assert_array_equal(actual, expected, err_msg=str(label))
    if actual.dtype.kind == "f":
        assert ((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)).all(), label


def assert_same_results(actual, expected):
    assert (actual is None) == (expected is None)
    for position, pair in enumerate(zip(actual or (), expected or (), strict=True)):
        assert_same_bits(*pair, label=position)


def assert_fused_matches(outputs, bindings):
    assert_same_results(run(outputs, bindings), run(outputs, bindings, "never"))


def edge_values(dtype):
    """Return the values of a dtype at which arithmetic goes wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100, -1, -2, -7, -100]
        values += [limits.min, limits.min + 1, limits.max - 1, limits.max]
        return np.array([x for x in values if limits.min <= x <= limits.max], dtype)
    limits = np.finfo(dtype)
    values = [
        0,
        0.1,
        0.5,
        1,
        1.5,
        2,
        2.5,
        np.pi,
        2 * np.pi,
        300.7,
        2**31,
        2**32 + 512,
        2**63,
        2**64,
    ]
    values += [1.5 * 2**63, 1e-30, limits.smallest_subnormal, limits.max, np.inf]
    return np.array([*values, *(-float(x) for x in values), np.nan], dtype)


_FUNCTIONS = {
    1: ["negative", "absolute", "sqrt", "cos", "sinh", "exp", "isnan", "logical_not", "sign"],
    2: ["add", "subtract", "multiply", "divide", "remainder", "floor_divide", "maximum", "less"],
    3: ["where"],
}


class RandomProgram:
    """A program of every kind of primitive, over hostile values and indexes."""

    def __init__(self, seed, size=30, dtypes=DTYPES):
        self.random, self.inputs = np.random.default_rng(seed), Inputs()
        self._dtypes, self._checks = dtypes, self.random.random() < 0.3
        rows = self._pick([0, 1, 7, 40])
        counts = self.random.poisson(self._pick([0, 1, 3]), rows)
        counts[::13] *= 25
        per_row, self._offsets, total = self.inputs.lists(counts)
        self._items = [self._input(int(counts.sum()), total) for _ in range(3)]
        self._pool = [per_row, self._input(rows, per_row.length), *self._items]
        hostile = self._draw(np.array([-(2**63), -1, 0, 1, 2, 5, rows, 2**63 - 1]), 19)
        self._indexes = [xp.expand(self._offsets, total), self.inputs.buffer(hostile)]
        totals = []
        for _ in range(size):
            node = self._step(
                self._pick(self._pool[-4:] if self.random.random() < 0.6 else self._pool)
            )
            (totals if node.op == "accumulate" else self._pool).append(node)
        self.outputs = [*self._pool[-3:], *(self._pick(self._pool) for _ in range(4)), *totals]

    def _pick(self, options):
        return options[self.random.integers(len(options))]

    def _draw(self, values, count):
        return values[self.random.integers(len(values), size=count)]

    def _input(self, count, length):
        return self.inputs.buffer(self._draw(edge_values(self._pick(self._dtypes)), count), length)

    def _beside(self, x):
        return self._pick([y for y in self._pool if y.length is x.length])

    def _scalar(self, dtype):
        return self._pick(edge_values(dtype)) if dtype in DTYPES else dtype.type(1)

    def _map(self, x):
        arity = self._pick([1, 1, 2, 2, 2, 3])
        others = [self._pick([self._beside(x), self._scalar(x.dtype)]) for _ in range(arity - 1)]
        try:
            return xp.map(self._pick(_FUNCTIONS[arity]), x, *others)
        except TypeError:
            return xp.astype(x, self._pick(self._dtypes))

    def _step(self, x):
        index = xp.astype(self._beside(x), INDEX)
        items = x if x.length is self._items[0].length else self._beside(self._items[0])
        match self.random.integers(22):
            case 0 | 1 | 2 | 3 | 4:
                return xp.take(
                    x, self._pick(self._indexes), self._pick([None, self._scalar(x.dtype)])
                )
            case 5:
                self._indexes.append(xp.positions(xp.astype(x, bool)))
                return xp.take(self._beside(x), self._indexes[-1])
            case 6:
                return xp.reduce(self._pick(REDUCERS), items, self._offsets)
            case 7:
                return xp.take(items, xp.argsort(items, self._offsets, self._pick([False, True])))
            case 8:
                return xp.slice(x, self._pick([-3, 0, 1, 2**63 - 2]), self._pick(self._pool).length)
            case 9:
                return self._pick([xp.concat([x, x]), xp.cumulative_sum(x), xp.arange(x.length)])
            case 10:
                return self._pick([xp.bincount, xp.accumulate])(index, x, self._pick([0, 4, 5000]))
            case 11:
                return xp.full(self._pick(self._pool).length, xp.item(x, self._pick([-1, 0, 3])))
            case 12:
                return xp.scatter(x, xp.subtract(xp.multiply(xp.arange(x.length), 2), 3), x)
            case 13 if self._checks:
                return xp.check(x, xp.not_equal(self._pick(self._pool), 100), FAILURE)
            case 14:
                return xp.astype(x, self._pick(self._dtypes))
        return self._map(x)


def maps_of_pairs(values):
    """Return each ufunc and cast on every pair of values, by name, the first operand and inputs."""
    inputs, dtype = Inputs(), values.dtype
    x = inputs.buffer(np.repeat(values, len(values)))
    y = inputs.buffer(np.tile(values, len(values)), x.length)
    outputs = {str(other): xp.astype(x, other) for other in DTYPES}
    outputs["bits"] = xp.bitcast(x, f"u{dtype.itemsize}")
    for name, ufunc in UFUNCS.items():
        try:
            wanted = signature(name, (dtype,) * ufunc.nin)
        except TypeError:
            continue
        if wanted[0] == dtype:
            outputs[name] = xp.map(name, *(x, y)[: ufunc.nin])
    return outputs, x, inputs
