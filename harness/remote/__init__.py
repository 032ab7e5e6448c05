"""Reaching a machine: transports, the link to its agent, and ways to start a plan there."""
