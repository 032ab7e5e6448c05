"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1 234,5 and 1,234.5."""

import math
import re
from collections.abc import Iterable

_OTHER = {".": ",", ",": "."}
_SPACES = "[ '\u00a0\u202f\u2019]"
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group}]|{_SPACES})\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in _OTHER.items()
}


def readings(text: str) -> dict[str, float]:
    """The finite values that the text can stand for, by decimal mark."""
    text = text.replace("\u2212", "-")
    values = {
        mark: float(re.sub(f"[{_OTHER[mark]}]|{_SPACES}", "", text).replace(",", "."))
        for mark, form in _FORMS.items()
        if form.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some of these texts leave no doubt about."""
    return {next(iter(found)) for found in map(readings, set(texts)) if len(found) == 1}
