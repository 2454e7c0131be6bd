"""Benchmarks. Run them with ``make benchmark``."""
