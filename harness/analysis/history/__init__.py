"""How a benchmark has changed over its revisions."""
