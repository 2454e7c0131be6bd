"""What CUDA kernels compute. Everything else runs on the host."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.backends.cuda.kernels.routines import ROUTINES
from serrate.compiler.inlining import EXACT_FUNCTIONS, NATIVE_DTYPES, is_native
from serrate.compiler.uses import ELEMENTWISE, can_be_sink
from serrate.ir.functions import BOOL, DType
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES

LIBRARY_FUNCTIONS = frozenset(
    "cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos "  # noqa: SIM905
    "arctan arcsinh arccosh arctanh arctan2 hypot power float_power".split()
)
"""On floats these come from CUDA's maths library, whose last bits differ from NumPy's."""

IN_LOOPS = ELEMENTWISE | {"concat", "expand", "searchsorted", "reduce"}
"""The primitives that a kernel computes one position at a time."""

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
    same_dtypes = function == "where" or operands[0] == operands[-1]
    return same_dtypes and operands[-1].kind in _KINDS.get(function, "")


def needs_host(node: Node) -> bool:
    """Return whether a node is computed in NumPy."""
    dtypes = [arg.dtype for arg in node.args]
    if node.op == "map":
        return not has_map(node.params[0], dtypes, node.dtype)
    # In parallel, running sums of floats would round differently, and might even decrease.
    if node.op == "cumulative_sum" and node.dtype.kind == "f":
        return True
    has_kernel = (
        node.op in IN_LOOPS or node.op in ROUTINES or node.op in LEAVES or can_be_sink(node)
    )
    return not (has_kernel and is_native(node))
