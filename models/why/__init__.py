"""Why two sides differ: which resources and functions clearly changed between their runs."""
