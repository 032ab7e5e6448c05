"""Ways to start a command on a machine: locally, through paramiko, or through the system's ssh."""

from harness.remote.transports.base import SILENCE_S, Address, Pipes
from harness.remote.transports.connector import Connector

__all__ = ["SILENCE_S", "Address", "Connector", "Pipes"]
