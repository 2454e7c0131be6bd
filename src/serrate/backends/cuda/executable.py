"""A section as the CUDA backend keeps it: its launches, and what its tiles have shown so far."""

from __future__ import annotations

from serrate.backends.base import RunOptions
from serrate.backends.cuda import device, support
from serrate.backends.cuda.capacities import Capacities
from serrate.backends.cuda.engine import DeviceEngine
from serrate.backends.cuda.launch_plan import LaunchPlan
from serrate.backends.driver import Executable
from serrate.compiler.sections import Section


class DeviceCode(Executable):
    """One section, shared by all threads."""

    most_rows = 1 << 23
    needs_host = staticmethod(support.needs_host)
    to_host = staticmethod(device.to_host)

    def __init__(self, section: Section) -> None:
        self.plan = LaunchPlan(section)
        self._capacities = Capacities(self.plan)

    def start(self, options: RunOptions) -> DeviceEngine:
        return DeviceEngine(self.plan, self._capacities, options.memory_limit)
