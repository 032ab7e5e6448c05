"""Answers from measurements and predictions together. docs/recommend.md describes them."""

from models.recommend.advisor import Advisor

__all__ = ["Advisor"]
