"""``serrate inspect``."""

from __future__ import annotations

from collections import Counter
from contextlib import closing

import click
from dask.utils import format_bytes

from serrate.io.errors import reading
from serrate.io.files.paths import File, find_files
from serrate.io.formats import FORMATS, SUFFIXES, format_of
from serrate.io.reading.options import FileFormat, ReadOptions
from serrate.io.root.format import ROOT, with_trees
from serrate.io.schema.registry import fitting_schema
from serrate.layouts.buffers import BufferKey
from serrate.layouts.types import RecordType, quoted

_BY_NAME = {format.name.lower(): format for format in FORMATS}


@click.command()
@click.argument("file")
@click.option("--tree", metavar="NAME", help="The tree of a ROOT file that has several.")
@click.option(
    "--format",
    type=click.Choice(list(_BY_NAME)),
    help="The file's format, if its suffix does not say.",
)
def inspect(file: str, tree: str | None, format: str | None) -> None:
    """Show a file's type, its rows, and the bytes that each column takes in it.

    FILE is a path or a URL. Of a glob or a folder, the first file is shown.
    """
    try:
        paths = with_trees(file, tree)
        chosen = _BY_NAME[format] if format else _format_of(paths)
        paths = paths if chosen is ROOT else [(file, None)]
        lines = _describe(chosen, find_files(paths, chosen.suffixes, None))
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise click.ClickException(str(error).replace("with tree=", "with --tree")) from None
    click.echo("\n".join(lines))


def _format_of(paths: list[tuple[str, str | None]]) -> FileFormat:
    if any(tree for _, tree in paths):
        return ROOT
    found = set(map(format_of, find_files(paths, SUFFIXES, None)))
    return next((format for format in FORMATS if format in found), FORMATS[0])


def _describe(format: FileFormat, files: list[File]) -> list[str]:
    open = format.opener(files, ReadOptions())
    with closing(open(files[0])) as stored, reading(stored.file.name):
        file, type, rows = stored.file, stored.row_type(), stored.rows
        size = file.system.size(file.path)
        sizes: Counter[str] = Counter()
        for path, leaf_size in stored.sizes(type).items():
            sizes[BufferKey(path, "data").column] += leaf_size
    others = f" (the first of {len(files):,})" if len(files) > 1 else ""
    lines = [f"file: {file.name}{others}", *([f"tree: {file.tree}"] if file.tree else [])]
    lines += [f"rows: {rows:,}", f"size: {'unknown' if size is None else format_bytes(size)}"]
    if schema := fitting_schema(type):
        lines.append(f'schema: try schema="{schema}", to group the columns')
    if isinstance(type, RecordType) and not type.is_tuple:
        fields = [f"  {quoted(name)}: {content}," for name, content in type.contents.items()]
        lines += ["type: {", *fields, "}"]
    else:
        lines.append(f"type: {type}")
    if sizes:
        lines.append("columns, as stored:")
        lines += [f"  {format_bytes(n):>10}  {_shown(name)}" for name, n in sizes.most_common()]
    lines += [f"left out: {_shown(name)} ({why})" for name, why in stored.refused.items()]
    return lines


def _shown(name: str) -> str:
    return name if name and name.isprintable() else quoted(name)
