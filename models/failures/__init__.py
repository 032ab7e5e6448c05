"""Which configurations fail, why, and which untried ones are likely to."""
