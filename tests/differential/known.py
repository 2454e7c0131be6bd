"""Where Awkward cannot be the oracle. docs/differences.md explains each case to users."""

import re

_REDUCES = re.compile(r"ak\.(nan)?(sum|prod|min|max|argmin|argmax|any|all|count|mean)\(")


def awkward_is_unreliable(step, array, axis):
    """Return whether Awkward's answer, or its type, is known to be wrong or arbitrary."""
    type = str(array.type.content)
    shallowest, deepest = array.layout.minmax_depth
    has_missing_lists = "option[" in type
    has_regular = re.search(r"\d \* ", type)
    is_inner = 0 <= axis < array.ndim - 1
    cases = [
        # It looks inside strings, and adds up or picks their bytes.
        "string" in type and (_REDUCES.search(step) or re.search(r"^x\[.*(:,|ak\.)|firsts", step)),
        # Its types and its errors for unions depend on which variants happen to occur.
        "union" in type and not re.fullmatch(r"x\[[^a]*\]|ak\.(num|is_none|ones_like)\(.*", step),
        # A negative axis would mean different dimensions in different fields.
        shallowest != deepest and ("-1" in step or (axis < 0 and ", a" in step) or "=a" in step),
        # It invents lists of None in place of missing lists.
        "where" in step and has_missing_lists,
        # It moves or drops missing lists.
        re.search(r"sort|run_lengths", step) and has_missing_lists,
        "run_lengths" in step and "?" in type,
        # Across lists, its positions skip the lists that are too short.
        "argsort" in step and is_inner,
        # It repeats positions where strings are missing.
        "argsort" in step and re.search(r"\?(string|bytes)", type),
        # Whether padding gives an option type depends on whether any list needed it.
        "pad_none" in step and "clip" not in step,
        # Under a missing list, or above the last axis, it drops along other axes too.
        "drop_none(x, a)" in step and (has_missing_lists or "{" in type or has_regular),
        "drop_none(x, a)" in step and is_inner and axis > 0,
        # It makes regular lists ragged where it joins missing ones.
        "concatenate" in step and has_missing_lists and has_regular,
        # It loses the rows where it joins regular lists of no items.
        "concatenate" in step and re.search(r"\b0 \* ", type),
        # It fails on these for no reason of principle.
        "{" in type and re.search(r"cartesian|flatten\(x, a", step),
        "?{" in type and "ravel" in step,
        "char" in type,
        # It takes True for the largest of no booleans.
        "mask_identity=False" in step and "bool" in type,
        # It finds runs in each field, and cuts the others to match.
        "run_lengths" in step and "{" in type,
        # In a union, it tests the fields of records.
        "is_none" in step and "union" in type and "{" in type,
        "x - ak.local_index" in step and has_regular,
        # It counts an ellipsis wrongly through records.
        "..." in step and "{" in type,
    ]
    return any(cases)
