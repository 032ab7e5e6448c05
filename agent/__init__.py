"""Runs on a measured machine, with only the standard library of Python 3.6."""
