"""The questions that a report asks of one benchmark, a file for each."""
