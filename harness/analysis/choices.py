"""What an evaluation can be asked for. Flags list these, so this must be quick to import."""

from enum import StrEnum


class Validation(StrEnum):
    holdout = "holdout"
    loo = "loo"


class AnalysisKind(StrEnum):
    accuracy = "accuracy"
    distributions = "distributions"
    correlations = "correlations"
    options = "options"
    fits = "fits"
    curves = "curves"
    average_curves = "average-curves"
