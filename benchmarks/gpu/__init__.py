"""The CuPy backend's benchmarks: times on a GPU, and counts on the simulated driver."""

from benchmarks.gpu import counts, gil, speed

COMMANDS = [speed.command, counts.command, gil.command]
