"""A question about a store in, typed records out. Nothing here prints."""
