"""Reads C and C++ into a row of metrics per function. It never runs a program or its build."""
