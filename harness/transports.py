"""A public name for `harness.remote.transports`."""

from harness.remote.transports import SILENCE_S, Address, Connector, Pipes

__all__ = ["SILENCE_S", "Address", "Connector", "Pipes"]
