"""What a pick needs, in the words that `run`, `recommend` and the report all use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.text import number, percent, some

if TYPE_CHECKING:
    from models.compare.needs import SettingNeed
    from models.limits import Binding

NEEDS_TITLE = "What the pick needs"
_OTHERS = {
    "not needed": "not needed, as another level is within 5%",
    "unclear": "too few trials to tell",
    "untested": "not tested",
}


def needs_lines(needs: Sequence["SettingNeed"]) -> list[str]:
    """A line for each needed setting, and then one for each kind of the others."""
    lines = [_needed(each) for each in needs if each.verdict == "needed"]
    lines = lines or ["no setting is shown to be needed"]
    for verdict, words in _OTHERS.items():
        if names := [each.option for each in needs if each.verdict == verdict]:
            lines.append(f"{words}: {some(names, 8)}")
    return lines


def limit_line(one: "Binding") -> str:
    """Such as `limit size < 1.05 * best (210.0): size is 204.0 with input=text`."""
    bound = "" if one.bound is None else f" ({number(one.bound, 4)})"
    case = " ".join(f"{name}={level}" for name, level in one.conditions.items())
    value = f"{one.metric} is {number(one.value, 4) or 'unknown'}"
    return f"limit {one.limit}{bound}: {value}" + (f" with {case}" if case else "")


def change(ratio: float, low: float | None = None, high: float | None = None) -> str:
    """Such as `40% lower (38% to 42%)`."""
    text = f"{percent(abs(ratio - 1))} {'higher' if ratio > 1 else 'lower'}"
    if low is None or high is None:
        return text
    near, far = map(percent, sorted((abs(low - 1), abs(high - 1))))
    return text if near == far else f"{text} ({near} to {far})"


def _needed(need: "SettingNeed") -> str:
    if need.fault:
        cost = f"it {need.fault}"
    elif need.ratio is None or need.low is None:
        cost = "the result is worse"
    else:
        cost = f"the result is {change(need.ratio, need.low, need.high)}"
    alike = f"; about as good: {some(need.alike)}" if need.alike else ""
    return f"{need.option}={need.level}: with {need.other} instead, {cost}{alike}"
