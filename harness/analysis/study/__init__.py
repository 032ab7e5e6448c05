"""The questions that a report asks of one benchmark."""
