"""The error that models raise."""


class ModelError(ValueError):
    """Data or arguments that a model cannot use. The message says what to measure or change."""
