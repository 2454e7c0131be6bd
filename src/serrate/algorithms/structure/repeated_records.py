"""Applying a function of records once, however many combinations repeat those records.

Each slot of ``combinations(jets, 3)`` holds copies of the same jets. To get every slot's Cartesian
components, it is enough to compute those of ``jets``, and repeat them by the slot's takes. The
compiler would move the work ahead of the takes in any case, but only after it had been traced,
planned and simplified once for each slot of each combination.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from serrate.layouts.layout import Layout, Lists, Option, Record


def about_to_repeat(items: Layout) -> Layout:
    """Return items that are about to be repeated, marked so if they are records."""
    if isinstance(items, Option):
        return items.with_content(about_to_repeat(items.content))
    return items.about_to_repeat() if isinstance(items, Record) else items


def map_repeated(
    layout: Layout, function: Callable[[Record], Sequence[Layout]]
) -> Sequence[Layout] | None:
    """Return a function's results in place of the outermost records; None unless those repeat.

    Each item of a result must depend on one record alone, and on records without lists the function
    must raise no check.
    """
    if isinstance(layout, Lists | Option):
        inner = map_repeated(layout.content, function)
        return None if inner is None else [layout.with_content(result) for result in inner]
    if not isinstance(layout, Record) or layout.repeats is None:
        return None
    if layout.type.depths[1] > 1:
        # Fields that hold lists would broadcast by other rules once outside the enclosing lists.
        return None
    records, indexes, known = layout.repeats
    if function not in known:
        known[function] = function(records)
    results = known[function]
    for index in indexes:
        results = [result.take(index) for result in results]
    return results
