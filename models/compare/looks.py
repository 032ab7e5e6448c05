"""Shares out the 5% risk of a false `worse`, for those who look at their trials again and again."""

FINAL_RISK = 0.04
"""For the verdict that is reported."""
EARLY_RISK = 0.01
"""For all the looks that decide whether to stop."""


def risk_of_look(number: int, total: float = EARLY_RISK) -> float:
    """For look 1, 2, 3 and so on. However many there are, they add up to under the total."""
    return total / (number * (number + 1))
