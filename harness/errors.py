"""The errors that reach users. Each says where, what, and what to try."""

import importlib.util
from pathlib import Path


class HarnessError(Exception):
    """Work that could not be finished."""

    exit_status = 3


class InputError(HarnessError):
    """A mistake in a file or an argument."""

    exit_status = 2


class NotMeasuredError(InputError):
    """A question that the current trials cannot answer. It says what measures them."""


class StoreError(HarnessError):
    """A store that is damaged, too new, or cannot be written."""


class StoreLockedError(StoreError):
    """A store that another program holds, for longer than one can wait."""


class MachineError(HarnessError):
    """A machine that cannot be used. Trying again would not help, and the others go on."""

    exit_status = 1


class LinkError(MachineError):
    """A connection that failed or fell silent. Trying again may help."""


class DiskFullError(MachineError):
    """A machine that has no room for its results."""

    exit_status = 3


def refuse_if_hidden(*packages: str) -> None:
    """A script's folder comes first on the path, so its own models.py would be imported."""
    for package in packages:
        spec = importlib.util.find_spec(package)
        own = Path(__file__).parents[1] / package / "__init__.py"
        if spec and spec.origin and Path(spec.origin).resolve() != own.resolve():
            found = Path(spec.origin)
            found = found.parent if spec.submodule_search_locations else found
            raise HarnessError(f"{found} hides harness's own package '{package}'; rename it")
