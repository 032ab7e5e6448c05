"""The default SSH transport, on paramiko. Nothing outside this folder imports paramiko."""
