"""The command line: the only part of the product that prints or exits."""
