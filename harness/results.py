"""A public name for `harness.analysis.results`."""

from harness import Results, load
from harness.analysis.results import benchmark_names, load_planned
from harness.benchmark.space_frame import space_frame

__all__ = ["Results", "benchmark_names", "load", "load_planned", "space_frame"]
