"""The errors that reach users. Each says where, what, and what to try."""


class HarnessError(Exception):
    """Work that could not be finished."""

    exit_status = 3


class InputError(HarnessError):
    """A mistake in a file or an argument."""

    exit_status = 2


class StoreError(HarnessError):
    """A store that is damaged, too new, or cannot be written."""


class MachineError(HarnessError):
    """A machine that cannot be used. Trying again would not help, and the others go on."""

    exit_status = 1


class LinkError(MachineError):
    """A connection that failed or fell silent. Trying again may help."""


class DiskFullError(MachineError):
    """A machine that has no room for its results."""

    exit_status = 3
