"""Chooses a program's fastest platform from the metrics of its functions."""
