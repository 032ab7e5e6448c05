"""Takes the values of `env` out of what leaves the machine."""

import json
import re
from typing import Callable, Dict
from urllib.parse import quote

Mask = Callable[[str], str]

_SHORTEST, _SHORTEST_BY_NAME = 6, 4
_SECRET_NAME = re.compile(r"(?i)key|token|pass|secret|pin|auth|cred")


def masking(*layers: Dict[str, str]) -> Mask:
    """It writes ${NAME} for a value, or for a line of one, also as sh, JSON or a URL quotes it."""
    names = {}
    for name, value in (pair for layer in layers for pair in layer.items()):
        shortest = _SHORTEST_BY_NAME if _SECRET_NAME.search(name) else _SHORTEST
        for text in map(str.strip, [value, *value.splitlines()]):
            quoted = [text.replace("'", "'\\''"), json.dumps(text)[1:-1]]
            for form in [text, *quoted, quote(text, safe="", errors="replace")]:
                if len(text) >= shortest:
                    names[form] = "${" + name + "}"
    if not names:
        return lambda text: text
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: names[found.group()], text)
