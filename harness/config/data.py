"""What a command's DATA can be."""

import os
from collections.abc import Mapping
from typing import Any

Data = str | os.PathLike[str] | Mapping[str, Any]
"""The path of a store or an inventory, or a mapping with an inventory's keys."""


def label(data: Data) -> str:
    """What messages call it."""
    return "<inventory>" if isinstance(data, Mapping) else os.fspath(data)
