"""What is measured: the space, templates, the workload and its fingerprints."""
