"""Takes the values of `env`, and the secrets of `init`, out of what leaves the machine."""

import json
import re
from typing import Callable, Dict, Mapping
from urllib.parse import quote

Mask = Callable[[str], str]

_SHORTEST, _SHORTEST_WORD = 4, 6
_SECRET_NAME = re.compile(r"(?i)key|token|pass|secret|pin|auth|cred|pw")
# Such as `true`, `1024` and `3.11`, which are in all kinds of output.
_PLAIN_WORD = re.compile(r"[A-Za-z]+|[\d.]+")
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_ASSIGNMENT = re.compile(r"""(\w+)=(?:'([^']*)'|"([^"$`]*)"|([^\s;&|'"$`]*))""")


def secrets_of(init: str, env: Mapping[str, str]) -> Dict[str, str]:
    """The variables that it sets under a secret's name. `env` has what it did not spell out."""
    found = {name: "".join(values) for name, *values in _ASSIGNMENT.findall(init)}
    return {name: env.get(name, found[name]) for name in found if _SECRET_NAME.search(name)}


def masking(*layers: Dict[str, str]) -> Mask:
    """It writes ${NAME} for a value, or for a line of one, also as sh, JSON or a URL quotes it."""
    names = {}
    for name, value in (pair for layer in layers for pair in layer.items()):
        parts = _PASSWORD_IN_URL.findall(value)
        if _SECRET_NAME.search(name):
            # Such as the token of `Bearer TOKEN`.
            parts += [word for word in value.split() if not _PLAIN_WORD.fullmatch(word)]
        for text in map(str.strip, [value, *value.splitlines(), *parts]):
            is_plain = _PLAIN_WORD.fullmatch(text) and not _SECRET_NAME.search(name)
            quoted = [text.replace("'", "'\\''"), json.dumps(text)[1:-1]]
            for form in [text, *quoted, quote(text, safe="", errors="replace")]:
                if len(text) >= (_SHORTEST_WORD if is_plain else _SHORTEST):
                    names[form] = "${" + name + "}"
    if not names:
        return lambda text: text
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: names[found.group()], text)
