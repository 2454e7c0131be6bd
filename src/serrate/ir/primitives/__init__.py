"""The primitives, one class each. Importing this package adds them to `PRIMITIVES`."""

from serrate.ir.primitives import calls, collectives, elementwise, leaves, moves, segments

__all__ = ["calls", "collectives", "elementwise", "leaves", "moves", "segments"]
