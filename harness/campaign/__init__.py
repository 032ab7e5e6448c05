"""Measuring a lab: what is missing, a plan for each machine, and collecting its journal."""
