"""Every change in a line of revisions, and what to measure next. See docs/history.md."""
