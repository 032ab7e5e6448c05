"""The controller's end of a connection to an agent."""
