"""Content hashes. Stores keep them, so the recipe must never change."""

import hashlib
import json

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: object) -> str:
    return hashlib.sha256(_encode(value).encode()).hexdigest()[:20]
