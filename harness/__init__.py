"""Measure a program's options on every machine of a lab. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

from harness.errors import HarnessError, refuse_if_hidden

if TYPE_CHECKING:
    from harness.analysis.prediction import predict
    from harness.analysis.recommendation import recommend
    from harness.analysis.results import Results, load
    from harness.campaign.bisecting import bisect
    from harness.campaign.events import Event
    from harness.campaign.history import history
    from harness.campaign.pairing import compare
    from harness.campaign.running import run
    from harness.campaign.status import status, stop
    from harness.cli.report_files import report

__all__ = [
    "Event",
    "HarnessError",
    "Results",
    "bisect",
    "compare",
    "history",
    "load",
    "predict",
    "recommend",
    "report",
    "run",
    "status",
    "stop",
]

_HOMES = {
    **dict.fromkeys(("Results", "load"), "analysis.results"),
    "predict": "analysis.prediction",
    "report": "cli.report_files",
    "recommend": "analysis.recommendation",
    "compare": "campaign.pairing",
    "bisect": "campaign.bisecting",
    "history": "campaign.history",
    "Event": "campaign.events",
    "run": "campaign.running",
    **dict.fromkeys(("status", "stop"), "campaign.status"),
}


def __getattr__(name: str) -> Any:
    # pandas takes longer to import than a short run takes to finish.
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    # Reading a store needs no model, so a script's own models.py need not stand in its way.
    refuse_if_hidden("agent", *(() if name in ("Results", "load") else ("models",)))
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
