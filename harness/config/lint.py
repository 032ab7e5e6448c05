"""What in a benchmark file would time something else than was meant."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from harness.benchmark.shell_syntax import bare_operator, unquoted
from harness.benchmark.space import Space
from harness.benchmark.terms import value_of
from harness.config.document import Place
from harness.config.layers import Layers
from harness.config.restrictions import in_words
from harness.config.schema import BenchmarkKeys

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_SPAN = re.compile(
    rf"[\[({{]?{_NUMBER}\s*(?:-|\u2013|\u2026|~|\.\.[.=<]?|to)\s*{_NUMBER}"
    r"(?:\s*(?:\.\.|step|by)\s*[\d.]+)?[\])}]?"
)
_CALL = re.compile(rf"(?:range|seq|\$\(seq)[( ]\s*{_NUMBER}[, ]\s*{_NUMBER}[-\d., ]*\)?")
_SLICE = re.compile(rf"{_NUMBER}:{_NUMBER}(?::[\d.]+)?")
_ENDS = (("min", "from", "low", "start", "lower", "first"), ("max", "to", "high", "stop", "end"))
_READERS = r"(?:<|\b(?:cat|cmp|diff|cp)(?:\s+-\w+)*|(?<!\S)(?:-i|-f|--file|--input))\s*"
_INPUT_AS_PATH = re.compile(rf"""(?:{_READERS}["']?|(?<![\w/.])\./)\{{input\}}|\{{input\}}/""")
_INPUT_AS_WORD = re.compile(r"""(?<![^\s="'])\{input\}(?![^\s"';|)])""")
_INPUT_FILE = re.compile(r"(?<![\w{.-])input(?![\w}.=-])")
# The dynamic linker expands those three itself.
_IN_SEARCH_PATH = re.compile(r"(?:^|:)(?:~/|\$[{(]?(?!(?:ORIGIN|LIB|PLATFORM)\b)[A-Za-z_])")

_Doubt = tuple[Place, str]


def lint(layers: Layers, space: Space) -> list[str]:
    """Doubts, each with its file and line. Raises InputError where the time would be wrong."""
    keys = layers.keys
    doubts = [*_of_levels(keys), *_of_input(keys)]
    declared = [*space.options, *keys.switches, *keys.params, "python"]
    declared += ["port"] if keys.service else []
    for place, given in [*_commands(keys), *_scripts(keys)]:
        doubts += [(place, text) for text in _of_text(given, declared)]
        if isinstance(given, str) and "\u00a0" in unquoted(given):
            problem = "it has a no-break space, which does not part words"
            raise layers.error(place, f"{problem}; type a plain one, or quote it")
    for place, given in () if keys.shell else _commands(keys):
        for problem in _without_shell(given):
            raise layers.error(place, problem)
    for name, value in keys.env.items():
        if _needs_expanding(name, value):
            problem = "its value is literal, so no variable or ~ in it is expanded"
            fix = "write the path itself, which may start at the trial's folder, as 'src' does"
            raise layers.error(
                ("env", name), f"{problem}; {fix}, or export it in a script or 'init'"
            )
    for case in space.undefined:
        text = f"{in_words(case)}, so such configurations are left out; guard it to say so"
        doubts.append((("constraints", case.constraint), f"{text}, as in 'b != 0 and a % b == 0'"))
    return [str(layers.error(place, text)) for place, text in doubts]


def _commands(keys: BenchmarkKeys) -> Iterator[tuple[Place, Any]]:
    """What a shell runs only with `shell: true`."""
    yield ("command",), keys.command
    if keys.service:
        yield ("service", "start"), keys.service.start
    yield from ((("metrics", name, "time"), m.time) for name, m in keys.metrics.items() if m.time)


def _scripts(keys: BenchmarkKeys) -> Iterator[tuple[Place, Any]]:
    yield from (((key,), getattr(keys, key)) for key in ("build", "prepare", "check"))
    if service := keys.service:
        yield ("service", "stop"), service.stop
        yield ("service", "ready", "command"), service.ready and service.ready.command


def _joined(given: Any) -> str:
    return given if isinstance(given, str) else " ".join(map(str, given or ()))


def _of_text(given: Any, declared: list[str]) -> Iterator[str]:
    for name in dict.fromkeys(re.findall(r"(?<!\$)\{([\w-]+)\}", _joined(given))):
        if name not in declared and (near := difflib.get_close_matches(name, declared, 1)):
            yield f"{{{name}}} is not declared, so it stays as it is; did you mean {{{near[0]}}}?"


def _needs_expanding(name: str, value: str) -> bool:
    """A search path passes over a folder that is not there, and an installed copy runs instead."""
    is_search_path = name.endswith("PATH") and _IN_SEARCH_PATH.search(value)
    return bool(is_search_path or re.search(rf"\$\{{?({name}\b|(PWD|HOME)\}}?/)", value))


def _without_shell(given: Any) -> Iterator[str]:
    if not isinstance(given, str):
        return
    if operator := bare_operator(given):
        yield f"no shell runs it, so '{operator}' is plain text; add 'shell: true', or quote it"
    elif re.match(r"\s*[A-Za-z_]\w*=", given):
        yield "no shell runs it, so it cannot start with a variable; move that to 'env'"
    elif re.search(r"^[^-\s{_]", unquoted(given).strip().partition("\n")[2], re.MULTILINE):
        fix = "add 'shell: true' to run each, or end all but the last with \\"
        yield f"its lines would be joined into one command; {fix}"


def _of_input(keys: BenchmarkKeys) -> Iterator[_Doubt]:
    """`{input}` is a fine label, so a word on its own is doubted only if nothing reads the file."""
    if not keys.inputs:
        return
    texts = {place: _joined(given) for place, given in [*_commands(keys), *_scripts(keys)]}
    texts[("stdin",)] = f"< {keys.stdin}" if keys.stdin else ""
    is_read = any(map(_INPUT_FILE.search, [*texts.values(), *keys.env.values()]))
    sent = {path.rstrip("/").rpartition("/")[2] for path in keys.files}
    if keys.inputs.keys() <= sent:
        return
    for place, text in texts.items():
        is_path = _INPUT_AS_PATH.search(re.sub(r"\{input\}[.\w-]+", "", text))
        if is_path or (not is_read and _INPUT_AS_WORD.search(text)):
            name = next(iter(keys.inputs))
            problem = f"{{input}} is the level's name, such as '{name}', and not a path"
            yield place, f"{problem}; the file is called input, without braces"


def _of_levels(keys: BenchmarkKeys) -> Iterator[_Doubt]:
    for name, given in keys.options.items():
        if found := _as_range(given):
            what, start, end = found
            fix = f"for a range, write ranges: {{{name}: {{from: {start}, to: {end}}}}}"
            yield ("options", name), f"{what}; {fix}"


def _as_range(given: Any) -> tuple[str, str, str] | None:
    """What the option really has, and the two ends that seem to be meant."""
    if isinstance(given, dict):
        numbers = {key.lower(): text for key, text in given.items() if _is_number(text)}
        start, end = (next(filter(None, map(numbers.get, words)), None) for words in _ENDS)
        # low, medium and high are fine names for levels.
        is_named = {"mid", "medium", "middle", "default", "normal"} & numbers.keys()
        if start and end and not is_named:
            return f"its levels are the words {' and '.join(given)}", start, end
        return None
    levels = [given] if isinstance(given, str) else list(map(str, given or ()))
    for level in levels[1:-1]:
        if level in ("..", "...", "\u2026") and _is_number(levels[0]) and _is_number(levels[-1]):
            return f"'{level}' is a level like any other", levels[0], levels[-1]
    # A list of spans, such as CPUs 0-3 and 0-7, is meant as it stands.
    texts = [level for level in levels if not _is_number(level)]
    patterns = (_SPAN, _CALL, _SLICE) if len(levels) == 1 else (_SPAN, _CALL)
    for pattern in patterns if len(texts) == 1 else ():
        if (match := pattern.fullmatch(texts[0])) and float(match[1]) < float(match[2]):
            return f"'{texts[0]}' is one level", match[1], match[2]
    return None


def _is_number(text: object) -> bool:
    return isinstance(text, str) and not isinstance(value_of(text), str)
