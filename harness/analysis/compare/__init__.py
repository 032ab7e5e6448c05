"""Whether one level is worse than another, where, and how that went over the revisions."""
