"""Every kind of node, in generated corrections, against correctionlib."""

import correctionlib
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed
from tests.physics.corrections.documents import (
    assert_matches,
    binning,
    category,
    correction,
    document,
    formula,
    lazy_columns,
    load,
    multibinning,
    transform,
    variables,
)

RNG = np.random.default_rng(1)
TENTHS = np.arange(-12, 25) / 10
X = np.concatenate(
    [TENTHS, np.nextafter(TENTHS, 9), np.nextafter(TENTHS, -9), RNG.normal(0, 3, 40)]
)
Y = RNG.permutation(X)
N = RNG.integers(-2, 7, len(X))
S = RNG.choice(["up", "down", "nom", "", "ünknown"], len(X)).tolist()
UNIFORM = {"n": 7, "low": -0.3, "high": 1.1}
FLOWS = ["clamp", -5.0, formula("x - y")]


def counting(size):
    return np.arange(1.0, size + 1).tolist()


@pytest.mark.parametrize("flow", FLOWS)
def test_binnings_follow_their_flow_rule_at_and_around_edges(flow):
    assert_matches(binning("x", [-0.3, 0.1, 0.7, 1.1], counting(3), flow), "xy", X, Y)
    assert_matches(binning("x", UNIFORM, counting(7), flow), "xy", X, Y)
    edges = [UNIFORM, [0, 0.5, 2], [0, 2, 4]]
    assert_matches(multibinning("xyn", edges, counting(28), flow), "xyn", X, Y, N)


def test_binnings_wrap_around():
    # Within rounding of a whole turn, correctionlib 2.9 lands beyond its last bin.
    x = X[np.abs(np.sin((X + 0.3) / 1.4 * np.pi)) > 1e-9]
    uneven = binning("x", [-0.3, 0.1, 0.7, 1.1], counting(3), "wrap")
    assert_matches(uneven, "x", x)
    assert_matches(binning("x", UNIFORM, counting(7), "wrap"), "x", x)
    assert_matches(multibinning("xn", [UNIFORM, [0, 2, 4]], counting(14), "wrap"), "xn", x, 5)
    assert load(uneven, "x").evaluate([-0.3, np.nextafter(-0.3, -1), 1.1]).to_list() == [1, 3, 1]


def test_infinite_edges_and_values():
    values = np.array([-np.inf, -1e300, 0, 1e300, np.inf, np.nan])
    assert_matches(binning("x", ["-inf", 0, "inf"], [1.0, 2.0], 3.0), "x", values)


def test_categories_take_constants_and_arrays():
    numbers = category("n", {5: 1.0, -1: 2.0, 0: formula("x", "x"), 1: 4.0}, 9.0)
    node = category("s", {"up": numbers, "": 7.0, "down": category("s", {"down": 3.0})}, 8.0)
    assert_matches(node, "xns", X, N, S)
    assert_matches(node, "xns", X, N, "up")
    assert_matches(node, "xns", X, 0, S)
    widest = load(category("n", {2**63 - 1: 1.0, -(2**63): 2.0}, 3.0), "n")
    assert widest.evaluate([2**63 - 1, 2**63 - 2, -(2**63)]).to_list() == [1.0, 3.0, 2.0]


def test_unlike_nodes_side_by_side():
    inner = binning("y", UNIFORM, [formula("[0]*x", "x", [k]) for k in counting(7)], "wrap")
    content = [
        2.5,
        inner,
        binning("y", {"n": 2, "low": 0.0, "high": 2.0}, [1.0, inner], "wrap"),
        category("n", {1: binning("x", [0, 0.5, 1], [3.0, formula("x*y")])}, formula("x", "y")),
        {"nodetype": "formularef", "index": 0, "parameters": [2.0, 3.0]},
    ]
    node = binning("x", [-1, -0.5, 0, 0.3, 1, 2], content, binning("n", [0, 3, 5], [5.0, 6.0]))
    assert_matches(node, "xyn", X, Y, N, generic_formulas=[formula("[1] + [0]*y", parameters=None)])


def test_a_transform_changes_an_input_only_beneath_it():
    squared = transform("x", formula("x*x"), binning("x", [0, 1, 2], [formula("x+y"), 3.0]))
    rounded = transform("n", formula("5*y"), category("n", {k: k / 2 for k in range(-4, 5)}, 9.0))
    nested = transform("y", squared, transform("x", 0.25, formula("x - y")))
    node = binning("y", [-0.5, 0.6, 1, 2], [rounded, squared, nested], formula("x"))
    assert_matches(node, "xyn", X, Y, N)
    assert_matches(node, "xyn", 0.7, Y, 1)


@pytest.mark.parametrize("distribution", ["stdflat", "stdnormal", "normal"])
@pytest.mark.parametrize("sources", ["x", "xny", "xyny", "xynxynxyn"])
def test_hashprng_gives_correctionlibs_own_numbers(distribution, sources):
    node = {"nodetype": "hashprng", "inputs": list(sources), "distribution": distribution}
    assert_matches(node, "xyn", X, 0.5, N)


@pytest.mark.parametrize(
    "expression",
    [
        "-x^2 + 2^-y - -2^2 + 2^abs(y)^0.5",
        "x - y - 1 + x / 3 / 2 * y",
        "(x < y == y > 1) + 2*(x != 0 || y > 0 && x > 1) + 4*(x + 1 > y)",
        "(x >= 0.5) - (y <= 0.5)",
        "max(0.5, sqrt(x)) + min(2, log(y))",
        "max(sqrt(x), 0.5) + min(log10(y), 2)",
        "x[1] * [1] + x[0] * [0] + 1.5e-1 + 3. + 1/2",
        "sin(x) + cos(y) + tan(x) + atan(x) + atan2(x, y) + exp(y) + sinh(x) + cosh(y) + tanh(x)",
        "asin(x) + acos(x) + atanh(x) + asinh(y) + acosh(2 + x) + pow(x, y)",
        "erf(x)",
        "1/0 + x",
        "2 * [1]",
    ],
)
def test_formulas_are_read_as_correctionlib_reads_them(expression):
    assert_matches(formula(expression, parameters=[2.0, -3.0]), "xy", X, Y, rel=1e-10)


def test_erf_over_its_whole_range():
    values = np.array([*np.linspace(-7, 7, 1001), 1e-200, np.inf, -np.inf, np.nan])
    assert_matches(formula("erf(x)", "x"), "x", values, rel=1e-14)


def staircase(size):
    """Bins whose inner edges all differ, and whose formulas hold their numbers in their text."""
    rows = [[formula(f"{k}.5 * x + {j}") for j in range(2)] for k in range(size)]
    inner = [binning("y", [-1 - k / size, k / size, 2 + k], rows[k]) for k in range(size)]
    return binning("x", np.linspace(-1, 2, size + 1).tolist(), inner)


def test_many_bins_with_edges_of_their_own():
    assert_matches(staircase(400), "xy", X, Y)


def test_the_trace_does_not_grow_with_the_bins():
    def traced(size):
        result = load(staircase(size)).evaluate(*lazy_columns(X, Y))
        return node_count(result)

    assert max(traced(100), traced(1000)) < 1.5 * traced(4)


def node_count(array):
    seen, pending = set(), [array._layout.data]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.operands
    return len(seen)


@pytest.mark.parametrize(
    ("input_op", "output_op"), [("*", "*"), ("+", "+"), ("/", "/"), ("*", "last")]
)
def test_compound_corrections(input_op, output_op):
    stack = {"name": "all", "inputs": variables("yx"), "output": {"name": "w", "type": "real"}}
    stack |= {"inputs_update": ["x"], "input_op": input_op, "output_op": output_op}
    text = document(
        correction(formula("2 + x*x + y*y"), name="a"),
        correction(binning("x", [0, 1, 2], [1.5, formula("x", "x")]), "x", name="b"),
        compound_corrections=[stack | {"stack": ["a", "b", "a"]}],
    )
    expected = correctionlib.CorrectionSet.from_string(text).compound["all"].evaluate(Y, X)
    actual = sr.physics.CorrectionSet.from_string(text).compound["all"].evaluate(Y, X)
    np.testing.assert_allclose(sr.to_numpy(actual), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("node", "values"),
    [(formula("x + y"), [[11.0, None], [], None]), (2.0, [[2.0, None], [], None])],
)
def test_results_have_the_broadcast_structure_of_all_inputs(node, values):
    sf = load(node)
    result = sf.evaluate(sr.values_astype([[1, None], [], None], "float32"), sr.Array([10, 20, 30]))
    assert result.to_list() == values
    assert str(result.type) == "3 * option[var * ?float64]"
    assert sf.evaluate(sr.Array([[], []]), 1.0).to_list() == [[], []]
    assert type(sf.evaluate(np.float32(1), 2)) is float


def test_a_lazy_scalar_is_an_input_like_any_other():
    x, y = lazy_columns([1.0, 2.0], [3.0, 4.0])
    sf = load(binning("y", [0, 5, 9], [0.0, formula("x + y")]))
    assert computed(sf.evaluate(x, sr.sum(y))).to_list() == [8.0, 9.0]
    assert computed(sf.evaluate(sr.sum(x), sr.sum(y))) == 10.0


@pytest.mark.parametrize("compile", ["never", "always"])
def test_only_items_that_reach_a_failing_node_raise(compile):
    strict = binning("y", [0, 1], [2.0], "error")
    content = [strict, category("n", {1: 3.0}), category("s", {"up": 4.0})]
    sf = load(
        binning("x", [0, 1, 2, 3, 4], [*content, transform("y", strict, formula("y"))]), "xyns"
    )

    def run(*columns):
        return computed(sf.evaluate(*lazy_columns(*columns)), compile).to_list()

    x = [0.5, 1.5, 2.5, 3.5, None]
    y, n, s = [0.5, 7, 7, 0, 7], [9, 1, 9, 9, 9], ["a", "b", "up", "c", "d"]
    assert run(x, y, n, s) == [2.0, 3.0, 4.0, 2.0, None]
    assert run([0.5, 1.5], 0.5, 1, "other") == [2.0, 3.0]
    for columns, message in [
        ((x, [1.25, 0, 0, 0, 0], n, s), r"'sf' has no bin for y = 1.25\n.*test_nodes.py"),
        ((x, [0, 0, 0, -8.5, 0], n, s), "'sf' has no bin for y = -8.5"),
        ((x, y, [1, 6, 1, 1, 1], s), "'sf' has no category for n = 6"),
        ((x, y, n, ["a", "b", "{ü}", "c", "d"]), "'sf' has no category for s = '{ü}'"),
        ((x, y, n, "{side}"), "'sf' has no category for s = '{side}'"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(*columns)


def test_a_constant_that_no_item_can_pass_fails_while_tracing():
    sf = load(category("s", {"up": formula("x", "x")}), "xs")
    with pytest.raises(ValueError, match="'sf' has no category for s = 'Up'"):
        sf.evaluate(*lazy_columns(X, "Up"))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ((X, N), "takes 3 inputs, but got 2"),
        ((X, X, "a"), "takes int for n, but got real"),
        ((S, N, "a"), "takes real for x, but got string"),
        ((X, N, 1), "takes string for s, but got int"),
        ((X, None, "a"), "takes int for n, but got NoneType"),
        ((sr.Array([{"pt": 1.0}]), N, "a"), "takes real for x, but got {pt: float64}"),
    ],
)
def test_wrong_inputs_fail_while_tracing_and_name_the_right_ones(arguments, problem):
    with pytest.raises(TypeError, match=rf"'sf' {problem}\n.*\(x: real, n: int, s: string\)"):
        load(1.0, "xns").evaluate(*lazy_columns(*arguments))


@pytest.mark.parametrize("text", ["pow(x, 0.5)", "x^y", "1 / x^0.5", "x^-0.5", "x^2", "x^-1"])
def test_powers_of_infinities_and_zeros_are_those_of_c(text):
    x = np.array([-np.inf, -4, -0.0, 0, 4, np.inf, np.nan])
    assert_matches(formula(text), "xy", x, np.full(len(x), 0.5))
    assert_matches(formula(text), "xy", x, 0.5)


@pytest.mark.parametrize(
    ("edges", "value", "remedy"),
    [
        (["-inf", 0, 1], 0.5, "cannot wrap"),
        ([0, 1, "inf"], 0.5, "cannot wrap"),
        ([0, 1, 2], np.inf, "Mask such items"),
        ([0, 1, 2], np.nan, "Mask such items"),
    ],
)
def test_what_cannot_be_wrapped_is_an_error_as_in_correctionlib(edges, value, remedy):
    node = category("n", {0: 7.0, 1: binning("x", edges, [1.0, 2.0], "wrap")})
    theirs = correctionlib.CorrectionSet.from_string(document(correction(node, "xn")))["sf"]
    with pytest.raises(RuntimeError):
        theirs.evaluate(value, 1)
    for arguments in [(value, 1), ([value] * 2, [0, 1]), lazy_columns([value] * 2, [0, 1])]:
        with pytest.raises(ValueError, match=f"no bin for x = {value}(?s:.*){remedy}"):
            computed(load(node, "xn").evaluate(*arguments), "always")
    assert_matches(node, "xn", np.array([value] * 2), np.array([0, 0]))
