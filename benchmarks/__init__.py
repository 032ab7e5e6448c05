"""The built-in benchmarks: one folder each, in the format that users write."""
