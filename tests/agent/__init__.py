"""Written with unittest, so that they also run on a Python 3.6 without packages."""
