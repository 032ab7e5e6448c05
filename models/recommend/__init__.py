"""Answers from measurements and predictions together. docs/recommend.md describes them."""

from models.recommend.advisor import Advisor
from models.recommend.limits import Limit, parse_limits

__all__ = ["Advisor", "Limit", "parse_limits"]
