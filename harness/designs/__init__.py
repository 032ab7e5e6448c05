"""Which configurations to measure: one file for each design, behind `base.Design`."""
