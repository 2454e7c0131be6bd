"""Arrays in a terminal and in a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence

from serrate.algorithms.structure.fields import get_field
from serrate.array.preview import preview, shorten
from serrate.layouts.layout import Layout, Record, unmask
from serrate.layouts.types import ListType, OptionType, RecordType, RegularType, Type, quoted

_HTML_FIELDS = 200
_TABLE_ROWS, _TABLE_COLUMNS, _CELL_WIDTH = 20, 20, 40


def rows_text(layout: Layout, limit_rows: int, limit_cols: int) -> str:
    """Return an eager layout with a row on each line, leaving out the middle if it is long."""
    lines = [_text_at(layout, row, limit_cols - 2) for row in _ends(int(layout.length), limit_rows)]
    return "[" + ",\n ".join(lines) + "]"


def _ends(count: int, limit: int) -> list[int | None]:
    """Return the positions to show, with None for those left out in the middle."""
    shown = max(limit - 1, 1) if count > limit else count
    head, tail = shown - shown // 2, shown // 2
    return [*range(head), *[None] * (shown < count), *range(count - tail, count)]


def _text_at(layout: Layout, row: int | None, width: int) -> str:
    return "..." if row is None else preview(layout.slice(row, 1), width, is_item=True)


def has_columns(layout: Layout) -> bool:
    """Return whether the rows are records, which can be shown as a table."""
    return isinstance(unmask(layout)[1], Record) and bool(layout.type.fields)


def as_table(layout: Layout, lazy: str | None) -> str:
    """Return an HTML table of records. If they are lazy, that text stands for the rows."""
    fields = layout.type.fields
    rows = [] if lazy else _ends(int(layout.length), _TABLE_ROWS)
    columns = [["", "", *["..." if row is None else str(row) for row in rows]]]
    for place in _ends(len(fields), _TABLE_COLUMNS):
        if place is None:
            columns.append(["..."] * len(columns[0]))
            continue
        values = get_field(layout, fields[place])
        cells = [_text_at(values, row, _CELL_WIDTH) for row in rows]
        columns.append([fields[place], shorten(str(values.type), _CELL_WIDTH), *cells])

    def line(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    names, types, *lines = zip(*columns, strict=True)
    head, body = line(names, "th") + line(types, "td"), "".join(line(x, "td") for x in lines)
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return table + (as_text(lazy) if lazy else "")


def as_text(text: str) -> str:
    """Return HTML that shows some text as it is."""
    return f"<pre>{html.escape(text)}</pre>"


def to_html(values: str, full_type: str, item: Type) -> str:
    """Return the HTML of some values above their type, with the fields in a list that folds."""
    page = values + as_text(shorten(full_type, 100))
    while isinstance(item, ListType | RegularType | OptionType):
        item = item.content
    if not isinstance(item, RecordType):
        return page
    fields = [f"{quoted(name)}: {shorten(str(x), 100)}" for name, x in item.contents.items()]
    lines = "\n".join([*fields[:_HTML_FIELDS], *["..."] * (len(fields) > _HTML_FIELDS)])
    summary = f"<summary>{len(fields)} fields</summary>"
    return f"{page}<details>{summary}{as_text(lines)}</details>"
