"""Benchmarks: every case is timed beside its rivals, in one run."""
