"""What a machine may or may not offer."""

import sys
from typing import Any


def load_psutil() -> Any:
    try:
        import psutil
    except ImportError:
        return None
    return psutil


def load_libc() -> Any:
    """Linux's C library; None elsewhere, or in a Python built without ctypes."""
    try:
        import ctypes
    except ImportError:
        return None
    return ctypes.CDLL(None) if sys.platform == "linux" else None
