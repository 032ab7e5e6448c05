"""Takes a file of measurements into a store: layout, staging, overlap, checks, merge."""
