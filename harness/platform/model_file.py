"""A trained model as a JSON file."""

import json
from pathlib import Path

from harness.errors import InputError
from models.errors import ModelError
from models.platform.model import PlatformModel
from models.platform.saved import from_data, to_data


def model_bytes(model: PlatformModel) -> bytes:
    return json.dumps(to_data(model), separators=(",", ":"), allow_nan=False).encode() + b"\n"


def read_model(path: Path) -> PlatformModel:
    if not path.exists():
        raise InputError(f"{path}: no such model; run `harness platform train`, or give --model")
    try:
        return from_data(json.loads(path.read_bytes()))
    except ModelError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a platform model, which is JSON: {error}") from None
