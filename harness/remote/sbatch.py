"""Reads a user's arguments for sbatch as sbatch will, with abbreviations and joined letters."""

from collections.abc import Iterator, Sequence

_ONE_JOB = "would not submit one plain job to this cluster; remove it"
_ONE_NODE = "would choose the job's nodes, and each job has one; use 'nodes:' or 'nodelist:'"
_REFUSED = {
    **dict.fromkeys(("array", "clusters", "wait", "wrap", "test-only", "uid"), _ONE_JOB),
    **dict.fromkeys(("help", "usage", "version"), _ONE_JOB),
    **dict.fromkeys(("nodes", "nodelist", "nodefile"), _ONE_NODE),
    "signal": "would end the job before its time limit; remove it",
    "export-file": "would replace the job's environment; use 'env:'",
}
_LETTERS = {
    "a": "array",
    "M": "clusters",
    "W": "wait",
    "h": "help",
    "V": "version",
    "N": "nodes",
    "w": "nodelist",
    "F": "nodefile",
    "x": "exclude",
}
_LETTERS_WITHOUT_VALUE = "hHOQsvVW"
# The word after one of these is not its value.
_SWITCHES = (
    *("contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "nice", "no-kill"),
    *("no-requeue", "overcommit", "oversubscribe", "parsable", "propagate", "quiet", "reboot"),
    *("requeue", "spread-job", "use-min-nodes", "verbose"),
)


def check_arguments(args: list[str]) -> list[str]:
    """Jobs that the agent did not expect, or cannot see, would run trials twice."""
    for word, name, _ in _options(args):
        if name in _REFUSED:
            raise ValueError(f"{word} {_REFUSED[name]}")
        if not name:
            raise ValueError(f"sbatch would not read '{word}' as an option; write --option=value")
    return args


def excluded_nodes(args: Sequence[str]) -> list[str]:
    """sbatch heeds only the last --exclude."""
    return [value for _, name, value in _options(args) if name == "exclude" and value][-1:]


def _options(args: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each option as it was written, its full name, and its value. Other words have no name."""
    words = list(args)

    def next_value() -> str:
        return words.pop(0) if words and not words[0].startswith("-") else ""

    while words:
        word = words.pop(0)
        if not word.startswith("-") or not word.strip("-"):
            yield word, "", ""
        elif word.startswith("--"):
            short, equals, value = word[2:].partition("=")
            name = _full_name(short)
            yield word, name, value if equals or name in _SWITCHES else next_value()
        else:
            for end, letter in enumerate(word[1:], 2):
                name = _LETTERS.get(letter, letter)
                if letter not in _LETTERS_WITHOUT_VALUE:
                    yield word, name, word[end:] or ("" if letter == "k" else next_value())
                    break
                yield word, name, ""


def _full_name(short: str) -> str:
    """Any beginning of a name stands for it, unless it is a whole name itself."""
    known = ("export", *_REFUSED, "exclude", *_SWITCHES)
    return next((name for name in known if name.startswith(short)), short)
