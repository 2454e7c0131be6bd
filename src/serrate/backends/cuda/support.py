"""What CUDA kernels compute. Everything else runs on the host."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.compiler.inlining import EXACT_FUNCTIONS, NATIVE_DTYPES
from serrate.ir.functions import BOOL, DType
from serrate.ir.node import Node

LIBRARY_FUNCTIONS = frozenset(
    "cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos "  # noqa: SIM905
    "arctan arcsinh arccosh arctanh arctan2 hypot power float_power".split()
)
"""On floats these come from CUDA's maths library, whose last bits differ from NumPy's."""

_KINDS = {
    **EXACT_FUNCTIONS,
    **dict.fromkeys([*LIBRARY_FUNCTIONS, "fmod"], "f"),
    **dict.fromkeys(["power", "remainder", "floor_divide"], "iuf"),
    **dict.fromkeys(["fmin", "fmax"], "biuf"),
}


def has_map(function: str, operands: Sequence[DType], dtype: DType) -> bool:
    """Return whether a loop can apply a function to some dtypes."""
    if not NATIVE_DTYPES.issuperset([*operands, dtype]):
        return False
    if function == "bitcast" and dtype == BOOL:
        return False
    uniform = function == "where" or operands[0] == operands[-1]
    return uniform and operands[-1].kind in _KINDS.get(function, "")


def has_primitive(op: str, dtypes: Sequence[DType]) -> bool:
    """Return whether kernels run a primitive other than a map, given its arguments' dtypes."""
    if op in ("call", "pick", "pick_length") or not NATIVE_DTYPES.issuperset(dtypes):
        return False
    # In parallel, running sums of floats would round differently, and might even decrease.
    return op != "cumulative_sum" or dtypes[0].kind != "f"


def needs_host(node: Node) -> bool:
    """Return whether a node is computed in NumPy."""
    dtypes = [arg.dtype for arg in node.args]
    if node.op == "map":
        return not has_map(node.params[0], dtypes, node.dtype)
    return node.op != "check" and not has_primitive(node.op, [*dtypes, node.dtype])
