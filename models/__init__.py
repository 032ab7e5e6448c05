"""Tables in, predictions out. Nothing heavy is imported until a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from models.errors import ModelError

if TYPE_CHECKING:
    from models.evaluation.grid import evaluate
    from models.evaluation.similarity import distributions, option_usage, rank_correlations
    from models.evaluation.transfer import average_learning_curves, learning_curves, transfer_fits
    from models.joint import Model
    from models.methods import fit, suggest
    from models.whole_lab import fit_lab, suggest_lab

_HOMES = {
    "Model": "joint",
    "fit": "methods",
    "suggest": "methods",
    "fit_lab": "whole_lab",
    "suggest_lab": "whole_lab",
    "evaluate": "evaluation.grid",
    "distributions": "evaluation.similarity",
    "option_usage": "evaluation.similarity",
    "rank_correlations": "evaluation.similarity",
    "average_learning_curves": "evaluation.transfer",
    "learning_curves": "evaluation.transfer",
    "transfer_fits": "evaluation.transfer",
}

__all__ = [
    "Model",
    "ModelError",
    "average_learning_curves",
    "distributions",
    "evaluate",
    "fit",
    "fit_lab",
    "learning_curves",
    "option_usage",
    "rank_correlations",
    "suggest",
    "suggest_lab",
    "transfer_fits",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'models' has no attribute {name!r}")
    return getattr(import_module(f"models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
