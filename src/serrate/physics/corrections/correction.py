"""Corrections, and stacks of them."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from serrate.physics._values import Value, as_value, broadcast, converted, kind_of, shaped_like
from serrate.physics.corrections.descent import Descent
from serrate.physics.corrections.document import Place
from serrate.physics.corrections.nodes import Variable
from serrate.physics.corrections.reader import find_input, read_tree, read_variable

_DTYPES: dict[str, type[np.generic]] = {"real": np.float64, "int": np.int64}
_OPERATIONS: dict[str, Any] = {"+": np.add, "*": np.multiply, "/": np.divide}


class _Evaluator(abc.ABC):
    name: str
    description: str
    inputs: list[Variable]
    """What `evaluate` takes, each with a ``name``, a ``type`` and a ``description``."""
    output: Variable

    def __init__(self, place: Place) -> None:
        self.name = place["name"].of(str)
        self.description = place.get("description", "").of(str)
        self.inputs = [read_variable(item) for item in place["inputs"].items()]
        self.output = read_variable(place["output"], ["real"])

    def evaluate(self, *args: Any) -> Any:
        """Return the correction for one argument per input, in the order of `inputs`.

        Each is a number, a string, or an array of them at any depth. They are broadcast as for a
        ufunc, and the result is an array of float64, or a float if no argument is an array.
        """
        if len(args) != len(self.inputs):
            raise self._misuse(f"takes {len(self.inputs)} inputs, but got {len(args)}")
        values = []
        for variable, value in zip(self.inputs, map(as_value, args), strict=True):
            kind = kind_of(value)
            if kind != variable.type and (kind, variable.type) != ("int", "real"):
                raise self._misuse(f"takes {variable.type} for {variable.name}, but got {kind}")
            values.append(value if kind == "string" else converted(value, _DTYPES[variable.type]))
        values = broadcast(values)
        return shaped_like(converted(self._value(values), np.float64), values)

    @abc.abstractmethod
    def _value(self, values: Sequence[Value]) -> Value:
        """Return the correction for values that are already checked and broadcast."""

    def _misuse(self, problem: str) -> TypeError:
        return TypeError(
            f"the correction {self.name!r} {problem}\nCall it as evaluate({self._signature()})."
        )

    def _signature(self) -> str:
        return ", ".join(f"{variable.name}: {variable.type}" for variable in self.inputs)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}({self._signature()})>"


class Correction(_Evaluator):
    """One correction of a `CorrectionSet`."""

    version: int

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.version = place["version"].of(int)
        self._tree = read_tree(place, self.inputs)

    def _value(self, values: Sequence[Value]) -> Value:
        return Descent(self.name, self.inputs, values, [self._tree]).result()


class CompoundCorrection(_Evaluator):
    """Corrections applied in turn, each to inputs that those before it have updated."""

    def __init__(self, place: Place, corrections: Mapping[str, Correction]) -> None:
        super().__init__(place)
        updated = place["inputs_update"].items()
        self._updated = [find_input(name, self.inputs, ["real"]) for name in updated]
        self._input_op = place["input_op"].one_of(_OPERATIONS)
        self._output_op = place["output_op"].one_of([*_OPERATIONS, "last"])
        self._stack = [self._member(name, corrections) for name in place["stack"].items()]

    def _member(
        self, name: Place, corrections: Mapping[str, Correction]
    ) -> tuple[Correction, list[int]]:
        if name.of(str) not in corrections:
            raise name.fault(f"there is no correction {name.value!r}")
        member = corrections[name.value]
        own = [(variable.name, variable.type) for variable in self.inputs]
        for variable in member.inputs:
            if (variable.name, variable.type) not in own:
                raise name.fault(f"the inputs lack its {variable.name}: {variable.type}")
        return member, [own.index((variable.name, variable.type)) for variable in member.inputs]

    def _value(self, values: Sequence[Value]) -> Value:
        values, result = list(values), 0.0
        with np.errstate(all="ignore"):
            for level, (member, positions) in enumerate(self._stack):
                factor = member._value([values[position] for position in positions])
                for position in self._updated:
                    values[position] = _OPERATIONS[self._input_op](values[position], factor)
                replaces = level == 0 or self._output_op == "last"
                result = factor if replaces else _OPERATIONS[self._output_op](result, factor)
        return result
