"""Tables in, predictions out. Nothing heavy is imported until a name is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from models.errors import ModelError

if TYPE_CHECKING:
    from models.methods import Model, fit, suggest

_HOMES = {
    "Model": "methods",
    "fit": "methods",
    "suggest": "methods",
}

__all__ = ["Model", "ModelError", "fit", "suggest"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'models' has no attribute {name!r}")
    return getattr(import_module(f"models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
