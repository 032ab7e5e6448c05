"""The files and stores that the choice of a platform learns from, and its saved models."""
