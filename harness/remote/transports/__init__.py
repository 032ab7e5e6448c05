"""Ways to start a command on a machine: locally, through paramiko, or through the system's ssh."""
