"""What is valid in a benchmark file, but would probably time something else than was meant."""

import difflib
import re
from collections.abc import Iterator

from harness.config.layers import Layers

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_OPERATOR = re.compile(r"(?<!\S)(?:\d?>>?|<|\|\|?|&&?|\$\()|;(?!\S)")


def doubts(layers: Layers) -> list[str]:
    """Each with its file and line."""
    return [str(layers.error(("command",), text)) for text in _of_command(layers)]


def _of_command(layers: Layers) -> Iterator[str]:
    keys = layers.keys
    text = keys.command if isinstance(keys.command, str) else " ".join(map(str, keys.command or ()))
    declared = [*keys.options, *keys.params, "python"]
    for name in dict.fromkeys(re.findall(r"(?<!\$)\{([\w-]+)\}", text)):
        if name not in declared and (near := difflib.get_close_matches(name, declared, 1)):
            yield f"{{{name}}} is not declared, so it stays as it is; did you mean {{{near[0]}}}?"
    if not isinstance(keys.command, str):
        return
    bare = _QUOTED.sub("_", text.replace("\\\n", ""))
    if "\u00a0" in bare:
        yield "it has a no-break space, which does not part words; type a plain one"
    if keys.shell:
        return
    if operator := _OPERATOR.search(bare):
        yield f"no shell runs it, so '{operator[0]}' is plain text; add 'shell: true', or quote it"
    elif re.search(r"^[^-\s{_]", bare.strip().partition("\n")[2], re.MULTILINE):
        yield "its lines are joined into one command; add 'shell: true' to run each"
