"""What machines did in some cases tells what they will do in the others. See docs/lab.md."""
