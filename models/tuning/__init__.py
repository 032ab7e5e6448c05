"""The search for the best configuration. docs/tuning-method.md describes it."""
