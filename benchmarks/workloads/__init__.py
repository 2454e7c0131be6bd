"""The analyses and the data that the benchmarks and the tests run."""
