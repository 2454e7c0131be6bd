"""What is worked out once for a section: its launches, and where each of its values lives.

`serrate.backends.cuda.submission` explains the arena and the board.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from serrate.backends.cuda.host_scalars import HostScalars
from serrate.backends.cuda.kernels.kernel import Kind, Word
from serrate.backends.cuda.launches import TARGET, Launch, Subject, extent_of, launches_of
from serrate.backends.cuda.rewrites import for_device
from serrate.backends.nplike import Buffer
from serrate.compiler.schedule import schedule
from serrate.compiler.sections import Section
from serrate.compiler.uses import is_fill
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.source_line import SourceLine

WORD = INDEX.itemsize


class LaunchPlan:
    """A section as launches. Only its `tables` ever change.

    Attributes:
        outputs: For each output of the section, the node that holds it on the device.
        claims: As in `HostScalars`.
        board: The place on the board of each scalar that a kernel makes, and of each histogram.
        private: The buffers that are left on the device as results, outside the arena.
        buffers: The private buffers, and those in the arena.
        born: For each launch, the buffers in the arena that it is the first to write.
        dead: For each launch, the buffers in the arena that it is the last to use.
        cleared: For each launch, the sums outside the board that must be zeroed first.
        lengths: Each scalar that is a length, and the launch that makes it, or -1 for the host.
        unstored: The lengths that no buffer has.
        given: A number for each value that a tile must supply: a buffer's address, or a scalar.
        tables: By device, the constant buffers.
    """

    def __init__(self, section: Section) -> None:
        self.section = section
        self.scalars = HostScalars(for_device(section.program))
        plan = schedule(self.scalars.program, TARGET, self.scalars.estimates)
        self.launches = [launch for step in plan.steps for launch in launches_of(step)]
        count = len(section.program.outputs)
        self.outputs = plan.outputs[:count]
        inputs = [buffer for _, buffer in self.scalars.claims]
        self.claims = list(zip(plan.outputs[count:], inputs, strict=True))
        self.made_by = {x: k for k, launch in enumerate(self.launches) for x in launch.writes}

        self.has_checks = bool(section.program.select("check"))

        self._lay_out_board()
        self._find_lifetimes()
        self._find_lengths(plan.leaves)
        self.cleared = [
            [x for x in launch.writes if isinstance(x, Node) and is_fill(x) and x not in self.board]
            for launch in self.launches
        ]
        self.given: dict[Node, int] = {}
        for launch in self.launches:
            for word in launch.kernel.words:
                self.given_for(launch, word)
        self.tables: dict[int, dict[Node, Buffer]] = {}

    def _lay_out_board(self) -> None:
        self.board: dict[Subject, int] = {}
        words = 1 + len(self.launches)
        for subject in self.made_by:
            size: Any = 1 if subject.length is None else None
            if isinstance(subject, Node) and subject.op == "accumulate":
                size = build.scalar_value(subject.operands[-1])
            if size is not None:
                self.board[subject] = WORD * words
                words += max(int(size), 0)
        self.board_bytes = WORD * words

    def _find_lifetimes(self) -> None:
        self.buffers = [subject for subject in self.made_by if subject not in self.board]
        pairs = list(zip(self.section.program.outputs, self.outputs, strict=True))
        fetched = {own for output, own in pairs if output not in self.section.private}
        self.private = {own for _, own in pairs if own not in fetched}.intersection(self.buffers)
        last = {x: k for k, launch in enumerate(self.launches) for x in launch.arguments}
        self.born: list[list[Subject]] = [[] for _ in self.launches]
        self.dead: list[list[Subject]] = [[] for _ in self.launches]
        for buffer in self.buffers:
            if buffer not in self.private:
                self.born[self.made_by[buffer]].append(buffer)
                if buffer not in fetched:
                    self.dead[last[buffer]].append(buffer)

    def _find_lengths(self, leaves: list[Node]) -> None:
        self.bytes_an_item: Counter[Node] = Counter()
        for buffer in self.buffers:
            self.bytes_an_item[extent_of(buffer).scalar] += buffer.dtype.itemsize
        held = [x for x in (*leaves, *self.made_by) if x.length is not None]
        stored = [extent_of(buffer).scalar for buffer in held]
        named = [
            launch.arguments[word.argument]
            for launch in self.launches
            for word in launch.kernel.words
            if word.kind is Kind.CAPACITY
        ]
        walked = [x.scalar for each in self.launches for x in (each.length, *each.inner) if x]
        scalars = [x for x in named if isinstance(x, Node) and x.length is None]
        self.lengths = {x: self.made_by.get(x, -1) for x in (*stored, *walked, *scalars)}
        self.unstored = set(self.lengths).difference(stored)

    def given_for(self, launch: Launch, word: Word) -> int | None:
        """Return the number in ``given`` of a word's value; None if no tile has to supply it."""
        if word.kind not in (Kind.ADDRESS, Kind.VALUE, Kind.CAPACITY):
            return None
        subject = launch.arguments[word.argument]
        if not isinstance(subject, Node):
            return None
        if word.kind is Kind.CAPACITY and subject.length is not None:
            # Where the host knows a length, the buffer may have no room beyond it.
            subject = extent_of(subject).scalar
        is_fixed = subject.op == "constant" and subject.length is None
        is_given = subject.op in LEAVES or (word.kind is Kind.ADDRESS and subject in self.private)
        return (
            self.given.setdefault(subject, len(self.given)) if is_given and not is_fixed else None
        )

    def source_of(self, subject: Subject) -> SourceLine | None:
        """Return the user's line that a buffer comes from."""
        return (subject if isinstance(subject, Node) else subject.owner).source
