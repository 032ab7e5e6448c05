"""Whether two sides differ, where, and since which commit. docs/compare-method.md describes it."""
