"""Reads the files that users write: inventories and benchmarks."""
