"""The optimize design's decisions and result. All is pure but `stored`."""
