"""The store: one SQLite file of trials, which are only ever added."""
