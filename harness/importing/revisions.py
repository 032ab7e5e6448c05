"""The order of imported revisions."""

from collections.abc import Mapping
from datetime import timedelta

from harness.formats.dates import read_date

Dates = dict[str, str]
"""When a revision was `committed`, and when it was first `measured`, as far as that is known."""

_ONE_JOB = timedelta(hours=12)
"""A job may measure its sides in any order. So within it, the order of import holds."""


def ordered(
    known: Mapping[str, Dates],
    added: Mapping[str, Dates],
    named: str | None,
    follows: Mapping[str, str],
) -> dict[str, Dates]:
    """Oldest first. One that has no date follows all before it. `named` came from --set.

    An export keeps its own order, in which each revision `follows` another.
    """
    names, dates = list(known), {**known, **added}
    new = [name for name in added if name not in known]
    # In this order nearly all go to the end, so that thousands take no longer than their sorting.
    kept = {named, *follows, *follows.values()}
    dated = [name for name in new if added[name] and name not in kept]
    by_date = iter(sorted(dated, key=lambda name: _first(added[name])))
    for name in [next(by_date) if added[each] and each not in kept else each for each in new]:
        place = len(names)
        for at in reversed(range(place if dates[name] else 0)):
            if names[at] == follows.get(name):
                break
            if not (other := dates[names[at]]):
                continue
            if not _is_later(other, dates[name], name == named):
                break
            place = at
        names.insert(place, name)
    return {name: dates[name] for name in names}


def _first(dates: Dates) -> str:
    return dates.get("committed") or dates["measured"]


def _is_later(one: Dates, other: Dates, is_named: bool) -> bool:
    kinds = [kind for kind in ("committed", "measured") if kind in one and kind in other]
    gaps = {
        kind: a - b
        for kind in kinds
        if (a := read_date(one[kind])) and (b := read_date(other[kind]))
    }
    if is_named:
        least = {"committed": timedelta(seconds=-1), "measured": _ONE_JOB}
        return "measured" in gaps and all(gap > least[kind] for kind, gap in gaps.items())
    return next((gap > timedelta() for gap in gaps.values() if gap), False)
