"""``serrate inspect``."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import closing

import click
from dask.utils import format_bytes

from serrate.array.array import Array
from serrate.backends.tracer import as_node
from serrate.io.errors import reading
from serrate.io.files.paths import PARQUET_SUFFIXES, find_files
from serrate.io.json.from_json import SUFFIXES as JSON_SUFFIXES
from serrate.io.json.from_json import from_json
from serrate.io.parquet.from_parquet import from_parquet
from serrate.io.reading.source import FileSource
from serrate.io.root.from_root import from_root
from serrate.layouts.buffers import BufferKey
from serrate.layouts.types import RecordType, quoted

_ROOT = re.compile(r"\.root(\.\d+)?($|[:?])")


@click.command()
@click.argument("file")
@click.option("--tree", metavar="NAME", help="The tree of a ROOT file that has several.")
@click.option(
    "--format",
    type=click.Choice(["parquet", "root", "json"]),
    help="The file's format, if its suffix does not say.",
)
def inspect(file: str, tree: str | None, format: str | None) -> None:
    """Show a file's type, its rows, and the bytes that each column takes in it.

    FILE is a path or a URL. Of a glob or a folder, the first file is shown.
    """
    try:
        source = as_node(_read(file, tree, format)._layout.length).domain
        assert isinstance(source, FileSource)
        lines = _describe(source)
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise click.ClickException(str(error).replace("with tree=", "with --tree")) from None
    click.echo("\n".join(lines))


def _read(file: str, tree: str | None, format: str | None) -> Array:
    format = format or ("root" if tree else _format_of(file))
    if format == "root":
        return from_root(file, tree)
    return from_json(file) if format == "json" else from_parquet(file)


def _format_of(file: str) -> str:
    if _ROOT.search(file):
        return "root"
    found = find_files([(file, None)], (*PARQUET_SUFFIXES, ".root", *JSON_SUFFIXES), None)
    names = [each.name.partition("?")[0] for each in found]
    # JSON comes last, since beside files of another format it is only their notes.
    if any(name.endswith(PARQUET_SUFFIXES) for name in names):
        return "parquet"
    if any(_ROOT.search(name) for name in names):
        return "root"
    return "json" if any(name.endswith(JSON_SUFFIXES) for name in names) else "parquet"


def _describe(source: FileSource) -> list[str]:
    with closing(source.open(source.files[0])) as stored, reading(stored.file.name):
        file, type, rows = stored.file, stored.row_type(), stored.rows
        size = file.system.size(file.path)
        sizes: Counter[str] = Counter()
        for path, leaf_size in stored.sizes(type).items():
            sizes[BufferKey(path, "data").column] += leaf_size
    others = f" (the first of {len(source.files):,})" if len(source.files) > 1 else ""
    lines = [f"file: {file.name}{others}", *([f"tree: {file.tree}"] if file.tree else [])]
    lines += [f"rows: {rows:,}", f"size: {'unknown' if size is None else format_bytes(size)}"]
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
