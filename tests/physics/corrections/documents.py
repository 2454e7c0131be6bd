"""Writing small correction files, and comparing what Serrate and correctionlib make of them."""

import json

import correctionlib
import numpy as np

import serrate as sr
from tests.oracle import computed

INPUTS = {"x": "real", "y": "real", "n": "int", "s": "string"}


def variables(inputs):
    return [{"name": name, "type": INPUTS[name]} for name in inputs]


def correction(data, inputs="xy", name="sf", **more):
    output = {"name": "weight", "type": "real"}
    described = {"name": name, "version": 1, "inputs": variables(inputs), "output": output}
    return described | {"data": data, **more}


def document(*corrections, **more):
    return json.dumps({"schema_version": 2, "corrections": corrections, **more}, indent=1)


def load(data, inputs="xy", **more):
    return sr.physics.CorrectionSet.from_string(document(correction(data, inputs, **more)))["sf"]


def real(edges):
    """correctionlib refuses edges that are written as integers."""
    return [float(x) if type(x) is int else x for x in edges] if type(edges) is list else edges


def binning(input, edges, content, flow="clamp"):
    edges = real(edges)
    return {"nodetype": "binning", "input": input, "edges": edges, "content": content, "flow": flow}


def multibinning(inputs, edges, content, flow):
    edges = list(map(real, edges))
    described = {"inputs": list(inputs), "edges": edges, "content": content, "flow": flow}
    return {"nodetype": "multibinning", **described}


def category(input, content, default=None):
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": input, "content": items, "default": default}


def formula(expression, variables="xy", parameters=()):
    described = {"expression": expression, "variables": list(variables), "parameters": parameters}
    return {"nodetype": "formula", "parser": "TFormula", **described}


def transform(input, rule, content):
    return {"nodetype": "transform", "input": input, "rule": rule, "content": content}


def lazy_columns(*columns):
    """Return the arrays among some arguments as columns of one lazy source."""
    arrays = {str(k): x for k, x in enumerate(columns) if isinstance(x, np.ndarray | list)}
    source = sr.from_awkward(sr.zip({k: sr.Array(x) for k, x in arrays.items()}), npartitions=2)
    return [source[str(k)] if str(k) in arrays else x for k, x in enumerate(columns)]


def assert_matches(data, inputs, *columns, rel=1e-12, **more):
    """Assert that a node gives correctionlib's values: eager, fused, and one item at a time."""
    text = document(correction(data, inputs, **more))
    ours = sr.physics.CorrectionSet.from_string(text)["sf"]
    theirs = correctionlib.CorrectionSet.from_string(text)["sf"]
    rows = list(zip(*[x.tolist() for x in np.broadcast_arrays(*columns)], strict=True))
    expected = np.array([theirs.evaluate(*row) for row in rows])
    fused = computed(ours.evaluate(*lazy_columns(*columns)), "always")
    for actual in (ours.evaluate(*columns), fused):
        np.testing.assert_allclose(sr.to_numpy(actual), expected, rtol=rel, strict=True)
    step = len(rows) // 20 + 1
    singly = [ours.evaluate(*row) for row in rows[::step]]
    np.testing.assert_allclose(singly, expected[::step], rtol=rel)
