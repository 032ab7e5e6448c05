"""The answer of `--why`, in a few lines."""

import re

from harness.analysis.compare.records import Why, spelled
from harness.analysis.compare.wording import where
from harness.cli.output import print_table, print_text
from harness.text import counted, number, size, some, timing

_MOST_FUNCTIONS, _LONGEST_NAME = 5, 100
_HASH = re.compile(r"^([0-9a-f]{10})[0-9a-f]{30,54}$")
FUNCTION_HEADER = ["function", "base", "new", "change", "90% interval"]
_PARTS = {"user_s": "user time", "system_s": "system time", "waiting_s": "waiting"}
_OTHERS = {
    "max_rss_bytes": "peak memory",
    "service_max_rss_bytes": "the service's peak memory",
    "service_cpu_s": "the service's CPU time",
    "read_bytes": "bytes read",
    "written_bytes": "bytes written",
}


def print_why(why: Why | None) -> None:
    if not why:
        return
    print_text("\n".join(["", why_title(why), *why_sentences(why)]))
    if rows := function_rows(why):
        print_table(FUNCTION_HEADER, rows)
    for line in why_remarks(why):
        print_text(line)


def why_title(why: Why) -> str:
    runs = f", from {counted(why.runs, 'more run')} of each side" if why.runs else ""
    own = {
        name: _HASH.sub(r"\1", level) for name, level in why.new.items() if why.base[name] != level
    }
    place = where(why.levels, None if "machine" in own else why.machine)
    return f"Why {spelled(own)} differs {place}".rstrip() + runs


def why_sentences(why: Why) -> list[str]:
    parts, others = [], []
    for each in why.resources:
        span = f"from {_amount(each.name, each.base)} to {_amount(each.name, each.new)}"
        if each.name in _PARTS:
            verb, change = "grew" if each.new > each.base else "fell", abs(each.new - each.base)
            parts.append(f"{_PARTS[each.name].capitalize()} {verb} by {timing(change)}, {span}.")
        else:
            others.append(f"{_OTHERS.get(each.name, each.name.replace('_', ' '))} {span}")
    changed = f"{'Also changed' if parts else 'Changed'}: {'; '.join(others)}."
    return [*parts, *([changed] if others else [])]


def function_rows(why: Why) -> list[list[str]]:
    return [
        [
            _short(each.name)
            + (f" (with {some(map(_short, each.includes), 2)})" if each.includes else ""),
            *(timing(each.base_s), timing(each.new_s), _signed(each.new_s - each.base_s)),
            f"{_signed(each.low)} to {_signed(each.high)}",
        ]
        for each in why.functions[:_MOST_FUNCTIONS]
    ]


def why_remarks(why: Why) -> list[str]:
    more = len(why.functions) - _MOST_FUNCTIONS
    left_out = f"--json has {counted(more, 'more function')}." if more > 0 else ""
    return list(filter(None, [left_out, why.note]))


def _amount(name: str, value: float) -> str:
    if name.endswith("_s"):
        return timing(value)
    if name.endswith("_bytes"):
        return size(value) if value >= 1024 else f"{max(value, 0):.0f} B"
    return number(round(value), 1)


def _signed(seconds: float) -> str:
    return ("+" if seconds > 0 else "-") + timing(abs(seconds))


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."
