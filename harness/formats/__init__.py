"""Tables on disk: one module per format."""
