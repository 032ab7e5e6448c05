"""Measures in rounds until the model is good enough. docs/adaptive.md describes the rule."""

from models.adaptive.rounds import Round, default_budget, next_round

__all__ = ["Round", "default_budget", "next_round"]
