"""NumPy's arguments that have no meaning here."""

from __future__ import annotations

from typing import Any


def refuse(function: str, **arguments: Any) -> None:
    """Raise if any of some arguments is not None."""
    if given := [name for name, value in arguments.items() if value is not None]:
        raise TypeError(
            f"np.{function} takes no {'= or '.join(given)}= on a Serrate array\n"
            "Leave it out: assign the result, and select values with a mask."
        )
