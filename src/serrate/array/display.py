"""Arrays in a terminal and in a notebook."""

from __future__ import annotations

import html

from serrate.array.preview import preview, shorten
from serrate.layouts.layout import Layout
from serrate.layouts.types import ListType, OptionType, RecordType, RegularType, Type, quoted

_HTML_FIELDS = 200


def rows_text(layout: Layout, limit_rows: int, limit_cols: int) -> str:
    """Return an eager layout with a row on each line, leaving out the middle if it is long."""
    count = int(layout.length)
    shown = max(limit_rows - 1, 1) if count > limit_rows else count
    head, tail = shown - shown // 2, shown // 2

    def line(row: int) -> str:
        return preview(layout.slice(row, 1), limit_cols - 2, is_item=True)

    lines = [
        *map(line, range(head)),
        *["..."] * (shown < count),
        *map(line, range(count - tail, count)),
    ]
    return "[" + ",\n ".join(lines) + "]"


def to_html(values: str, full_type: str, item: Type) -> str:
    """Return the text of some values above their type, with the fields in a list that folds."""
    page = f"<pre>{html.escape(values)}\n{html.escape(shorten(full_type, 100))}</pre>"
    while isinstance(item, ListType | RegularType | OptionType):
        item = item.content
    if not isinstance(item, RecordType):
        return page
    fields = [f"{quoted(name)}: {shorten(str(x), 100)}" for name, x in item.contents.items()]
    lines = "\n".join([*fields[:_HTML_FIELDS], *["..."] * (len(fields) > _HTML_FIELDS)])
    summary = f"<summary>{len(fields)} fields</summary>"
    return f"{page}<details>{summary}<pre>{html.escape(lines)}</pre></details>"
