"""An MkDocs hook that fills the API reference in from the docstrings."""

import inspect
import operator
import re

import serrate

MARKER = "<!-- generated -->"
NAMESPACES = ["hist", "str", "dt", "io", "physics", "physics.random", "array_api", "backends"]


def on_page_markdown(markdown, **_):
    return markdown.replace(MARKER, "\n\n".join(_sections())) if MARKER in markdown else markdown


def _sections():
    families = {}
    for name, value in inspect.getmembers(serrate):
        if not name.startswith("_") and callable(value):
            families.setdefault(_family(value), []).append((f"sr.{name}", value))
    for prefix in NAMESPACES:
        module = operator.attrgetter(prefix)(serrate)
        members = [(f"sr.{prefix}.{name}", getattr(module, name)) for name in module.__all__]
        families[f"sr.{prefix}"] = [member for member in members if callable(member[1])]
    for family, members in families.items():
        yield f"## {family}"
        for name, value in members:
            yield _entry(name, value, "###")
            if inspect.isclass(value):
                yield from _members(name, value)


def _family(value):
    parts = value.__module__.split(".")
    name = parts[2] if parts[1] == "operations" else parts[1]
    return {"io": "Reading and writing"}.get(name, name.replace("_", " ").capitalize())


def _members(prefix, cls):
    for name, member in inspect.getmembers_static(cls):
        function = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not inspect.isfunction(function):
            continue
        if function.__module__.startswith("serrate"):
            yield _entry(f"{prefix}.{name}", member, "####")


def _entry(name, value, heading):
    return (
        f"{heading} `{name}`\n\n{_signature(name, value)}{_markdown(inspect.getdoc(value) or '')}"
    )


def _signature(name, value):
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return ""
    plain = [
        x.replace(annotation=x.empty) for x in signature.parameters.values() if x.name != "self"
    ]
    return f"```python\n{name}{inspect.Signature(plain)}\n```\n\n"


def _markdown(docstring):
    """Fence the examples, and turn the indented sections into lists."""
    blocks = []
    for block in docstring.split("\n\n"):
        if block.startswith(">>>"):
            block = f"```pycon\n{block}\n```"
        elif re.match(r"(Args|Attributes|Raises):", block):
            title, body = block.split("\n", 1)
            items = re.sub(r"^    (\*{0,2}[\w.]+):", r"- `\1`:", body, flags=re.MULTILINE)
            block = f"{title}\n\n{items}"
        blocks.append(block)
    return "\n\n".join(blocks)
