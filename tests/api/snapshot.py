"""The signatures of all public names. To record them anew: ``python -m tests.api.snapshot``."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import serrate
from serrate.batch.result import Failure, Result, RunReport, SlowLine
from serrate.execution.report import PartitionReport, Report
from serrate.interop.forms.writer import Form
from serrate.layouts.types import ArrayType

FILE = Path(__file__).with_name("signatures.txt")
REGENERATE = "python -m tests.api.snapshot"

# Users get these from public functions, and never name them.
_RESULTS = {"<report>": Report, "<partition>": PartitionReport, "<type>": ArrayType, "<form>": Form}
_RESULTS |= {"<result>": Result, "<run-report>": RunReport, "<failure>": Failure}
_RESULTS |= {"<slow-line>": SlowLine}
# Special methods that no caller depends on, or that dataclasses add differently in each Python.
_INCIDENTAL = re.compile(
    r"__(annotate.*|init|post_init|new|replace|repr|reduce|[gs]etstate|(set|del)attr|hash)__"
)


def current():
    """Return a signature, or a word for the kind of object, by each public dotted name."""
    found = {}
    for name, value in _public_objects():
        found[name] = _describe(value)
        if inspect.isclass(value) and _is_ours(value):
            found.update(_members(name, value))
    for name, cls in _RESULTS.items():
        found.update(_members(name, cls))
    return dict(sorted(found.items()))


def recorded():
    """Return the committed snapshot, in the form of `current`."""
    return dict(line.split(" ", 1) for line in FILE.read_text().splitlines())


def broken(promised, actual):
    """Return a line for each promised name that is gone, or has another signature."""
    return [
        f"{name}: was {signature}, is {actual.get(name, 'gone')}"
        for name, signature in promised.items()
        if actual.get(name) != signature
    ]


def _public_objects():
    modules = {
        each.name: importlib.import_module(f"serrate.{each.name}")
        for each in pkgutil.iter_modules(serrate.__path__)
        if not each.name.startswith("_")
    }
    for name, value in inspect.getmembers(serrate):
        if inspect.ismodule(value) and not name.startswith("_"):
            modules[name] = value
        elif not name.startswith("_") or name == "__version__":
            yield f"sr.{name}", value
    for prefix, module in modules.items():
        for name in getattr(module, "__all__", ()):
            yield f"sr.{prefix}.{name}", getattr(module, name)


def _members(prefix, cls):
    for base in filter(_is_ours, reversed(cls.__mro__)):
        for name in inspect.get_annotations(base):
            if not name.startswith("_"):
                yield f"{prefix}.{name}", "attribute"
        for name, value in vars(base).items():
            is_static = isinstance(value, staticmethod)
            is_method = inspect.isfunction(getattr(cls, name, None)) and not is_static
            is_special = name.endswith("__") and is_method
            if (is_special and not _INCIDENTAL.fullmatch(name)) or not name.startswith("_"):
                yield f"{prefix}.{name}", _describe(getattr(cls, name, value))


def _is_ours(cls):
    return cls.__module__.split(".")[0] == "serrate"


def _describe(value):
    if inspect.ismodule(value):
        return "module"
    if inspect.isclass(value):
        has_own = inspect.isfunction(value.__init__) and _is_ours(value.__init__)
        return "class" + (_signature(value) if has_own else "")
    return (
        _signature(value) if inspect.isfunction(value) or inspect.ismethod(value) else "attribute"
    )


def _signature(function):
    """Names, kinds and defaults: what a call depends on. Annotations may change freely."""
    parameters = inspect.signature(function).parameters.values()
    plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(plain))


if __name__ == "__main__":
    FILE.write_text("".join(f"{name} {signature}\n" for name, signature in current().items()))
