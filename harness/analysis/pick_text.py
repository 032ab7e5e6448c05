"""What goes with a pick, in the words that `recommend` and the report both use."""

from collections.abc import Sequence

from harness.benchmark.needs_text import limit_line
from harness.text import called, counted, percent, some
from models.joint.effects import OptionEffect
from models.limits import parse_limits
from models.recommend.carrying import CarryOver, Elsewhere
from models.recommend.picks import Pick


def carrying_lines(found: CarryOver, worse: str = "worse") -> list[str]:
    """A sentence on the first pick, and one on the pick that carries over, if that is another."""
    first, lines = found.first, []
    if first.machines:
        others = counted(first.machines, "other machine").removeprefix("1 ")
        lines.append(f"On the {others}, this pick {_cost(first, worse)}.")
    if first.unfit_on:
        names = some(map(called, first.unfit_on), 3, prose=True)
        lines.append(f"On {names} it is likely to fail, or breaks a limit.")
    if portable := found.portable:
        levels = " ".join(f"{name}={level}" for name, level in portable.levels.items())
        every = f"all {portable.machines:,} machines" if portable.machines > 2 else "both machines"
        lines.append(
            f"The pick that carries over is {levels}. On {every}, it {_cost(portable, worse)}."
        )
    return lines


def _cost(one: Elsewhere, worse: str) -> str:
    assert one.cost is not None and one.worst_cost is not None
    verb = "is" if one.measured else "is predicted to be"
    if one.worst_cost < 0.0005:
        return f"{verb} as good as the best"
    if one.machines == 1:
        return f"{verb} {percent(one.cost)} {worse} than the best there"
    most = f"{percent(one.worst_cost)} {worse} on {called(str(one.worst_machine))}"
    if one.cost < 0.0005:
        return f"{verb} {most} than the best there"
    return f"{verb} {percent(one.cost)} {worse} than their best on average, and {most}"


def limits_text(where: Sequence[str], pick: Pick) -> str:
    """Each limit, beside the pick's value of its metric."""
    others = (str(each) for each in parse_limits(where, None) if each.name not in pick.metrics)
    lines = [*map(limit_line, pick.limits), *(f"limit {each}" for each in others)]
    return " ".join(f"{line[0].upper()}{line[1:]}." for line in lines)


def verdict(effect: OptionEffect) -> str:
    if effect.goes_both_ways:
        return "varies"
    return "clear" if effect.clear else "in doubt"


def pair_range(effect: OptionEffect) -> str:
    """Such as "-24% to +21%". Empty without two measured pairs."""
    if effect.least is None or effect.most is None:
        return ""
    if effect.ratio is None:
        return f"{effect.least:+z,.3g} to {effect.most:+z,.3g}"
    ends = effect.least - 1, effect.most - 1
    return " to ".join(f"{'-' if x < 0 else '+'}{percent(round(abs(x), 3))}" for x in ends)


def dependence(effect: OptionEffect) -> str:
    """Of an effect that `depends_on` others."""
    return (
        f"{effect.option}={effect.highest} against {effect.option}={effect.lowest} runs from "
        f"{pair_range(effect)}, depending on {some(effect.depends_on, prose=True)}"
    )
