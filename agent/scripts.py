"""Makes a script fail when any command in it fails, and say which one that was.

`set -e` does a part of that. It overlooks a pipeline's earlier parts, the left side of &&, `$(...)`
and background jobs. dash may lack pipefail, which would also take SIGPIPE for a failure. So those
places get a few more words, on the same lines. They write to a file only when something fails.
The last command is left as it is, so that the shell can still execute it in its own place.
"""

import functools
import re
import shlex
from typing import Iterator, List, NamedTuple, Optional, Tuple

from agent.shell import Pipeline, Script, ShellCommand, Statement, Unreadable, parse

# A note is "SPOT STATUS", with "lost" after it if no exit status will tell of it.
_HELPERS = {
    "harness_failed": '[ "$1" = "${3-}" ] || { echo "$2 $1" >>"$harness_notes"; return "$1"; }',
    "harness_status": '[ "$1" = 0 ] || echo "$2 $1" >>"$harness_notes"; return "$1"',
    "harness_same": 'return "$1"',
    # `wait` tells only of the last job that it is given.
    "harness_wait": (
        "shift 2; [ $# != 0 ] || wait; harness_status=0; for harness_job; do "
        'wait "$harness_job" || harness_status=$?; done; return "$harness_status"'
    ),
    "harness_exit": 'echo "$2 $3" >>"$harness_notes"',
    "harness_lost": 'case $1 in 0|141) ;; *) echo "$2 $1 lost" >>"$harness_notes";; esac',
    "harness_sourced": 'case $harness_options in *e*) set -e;; esac; return "$1"',
    # Python and Rust ignore SIGPIPE and complain instead, and xargs reports its child's.
    "harness_part": (
        'case $1 in 0|141) ;; *) [ "${4-}" ] && [ -f "/proc/$$/fd/2" ] && '
        'tail -n 4 "/proc/$$/fd/2" | grep -Eqi "broken ?pipe|EPIPE|signal 13" || '
        'echo "$2 $1" >>"$harness_notes.$3";; esac'
    ),
    "harness_join": (
        'if [ -s "$harness_notes.$2" ]; then read -r harness_note <"$harness_notes.$2"; '
        ': >|"$harness_notes.$2"; set -- "${harness_note#* }" "${harness_note% *}" "$3"; fi; '
        '[ "$1" = 0 ] || [ "$3" = quiet ] || echo "$2 $1" >>"$harness_notes"; '
        '[ "$1" = "$3" ] || return "$1"'
    ),
}
_SIGPIPE = " 141"
_QUESTION = re.compile(
    r"(?:\w+=\S* )*"
    r"(?:\[\[?|test|which|type|hash|pgrep|command -[vV]|kill -0|cmp -s|grep(?: -\w+)* -\w*q\w*)\s"
)
_STOPS_READING = re.compile(r"(?:head|grep(?: -\w+)* -\w*[qm]\w*|sed .*q|awk .*exit)\b")
_READS_STATUS = re.compile(r"(?!(?:echo|printf|trap|function)\s|\w+ *\(\))[^;\n#]*\$\{?\?")
_READS_PARTS = re.compile(r"[^;\n]*\$\{?PIPESTATUS")
_LOOP = re.compile(r"(?:for|while|until)\b")
_ASSIGNMENT = re.compile(r"\w+=")
_SETS_PIPEFAIL = re.compile(r"set(?: -\w+)* -\w*o pipefail")
_ENDS_IF_UNSET = re.compile(r"\bset(?: -\w+)* (?:-[a-z]*u|-o nounset)|\$\{\w+:?\?")
_MOST_SHOWN = 80


class Spot(NamedTuple):
    line: int
    text: str


class Strict(NamedTuple):
    text: str
    spots: List[Spot]
    last: Optional[Spot]
    """Where a failure without a note is. None if the script is one command, or if none can tell."""

    def failure(self, notes: str, exit_code: int) -> Tuple[int, Optional[Spot]]:
        """The status of the command that failed, and its place. 0 if none did."""
        noted = re.findall(r"^(\d+) (\d+)( lost)?$", notes, re.MULTILINE)
        found = [each for each in noted if each[2]][:1]
        # The commands around a failed one pass its status on, and are noted after it.
        for note in () if found else reversed(noted):
            if int(note[1]) != exit_code:
                break
            found = [note]
        if found and int(found[0][0]) < len(self.spots):
            return int(found[0][1]), self.spots[int(found[0][0])]
        return exit_code, self.last


class _Context(NamedTuple):
    is_allowed: bool = False
    """Whether the script itself deals with a failure here, as it does before ||."""
    excused: str = ""
    """The status that is no failure here, as a further word."""


@functools.lru_cache(4096)
def strict(script: str, notes: str, is_check: bool = False) -> Strict:
    """`notes` is a path. In a check, also a line that only asks a question must succeed."""
    try:
        statements = parse(script)
    except Unreadable:
        return Strict(f"command set -o pipefail 2>/dev/null; set -e; {script}", [], None)
    parts = list(_parts(statements))
    # dash would take bash's &> for the start of background work, which never fails.
    for at, end in (part.both for part in parts if part.both):
        return strict(f"{script[:at]} {script[at + 1 : end]} 2>&1{script[end:]}", notes, is_check)
    if len(parts) == 1 and parts[0].words[:1] != ["eval"]:
        return Strict(script, [], None)
    writer = _Writer(script, parts, is_check)
    writer.script(statements, _Context(), is_whole=True)
    edits = sorted(writer.edits, key=lambda edit: edit[0])
    places = [0, *(place for place, _ in edits)]
    text = "".join(script[start:end] + added for start, (end, added) in zip(places, edits))
    used = "".join(added for _, added in edits)
    helpers = [
        f'{n}() {{ set -- "$?" "$@"; {body}; }}; ' for n, body in _HELPERS.items() if n in used
    ]
    start = "".join([f"harness_notes={shlex.quote(notes)}; ", *helpers]) if helpers else ""
    # These can end the script, or fail, without a note.
    is_unsure = any(_program(part) in ("exit", "exec", "eval") for part in parts[:-1])
    is_unsure |= bool(_ENDS_IF_UNSET.search(script))
    last = None if is_unsure else writer.last
    return Strict(f"{start}set -e; {text}{script[places[-1] :]}", writer.spots, last)


def ending_at_a_failed_line(script: str) -> str:
    """For the body of a function, such as `init`, whose lines may hold secrets.

    It mostly calls a site's own shell functions, so only the status of each whole line counts.
    """
    try:
        statements = parse(script)
    except Unreadable:
        return script
    pairs = zip(statements, statements[1:])
    unread = [each for each, following in pairs if not _READS_STATUS.match(script, following.start)]
    for statement in reversed(unread):
        if statement.is_background or (
            statement.operators and _is_question(statement.pipelines[0])
        ):
            continue
        line = script.count("\n", 0, statement.start) + 1
        said = f"line {line} failed with status $?; add '|| true' if that is expected"
        ending = f'; case $? in 0) ;; *) echo "{said}" >&2; return 1;; esac'
        script = script[: statement.end] + ending + script[statement.end :]
    return script


def _is_question(pipeline: Pipeline) -> bool:
    return pipeline.is_negated or bool(_QUESTION.match(" ".join(pipeline.parts[-1].words) + " "))


def _parts(script: Script) -> Iterator[ShellCommand]:
    for statement in script:
        for part in (part for pipeline in statement.pipelines for part in pipeline.parts):
            yield part
            for inner in (*part.substitutions, *part.conditions, *part.bodies):
                yield from _parts(inner)


class _Writer:
    """What it adds at one place stays in the order in which it was added."""

    def __init__(self, text: str, parts: List[ShellCommand], is_check: bool) -> None:
        self._text, self._is_check = text, is_check
        self.edits: List[Tuple[int, str]] = []
        self.spots: List[Spot] = []
        self.last: Optional[Spot] = None
        self._functions = {part.function for part in parts if part.function}
        programs = {_program(part) for part in parts}
        self._is_lax = any(part.words[:2] == ["set", "+e"] for part in parts)
        # A script that knows its jobs' ids looks after them, and a wrapper would have another id.
        self._owns_jobs = "wait" not in programs or bool(
            re.search(r"\$\{?!|\b(p?kill|jobs\b)", text)
        )

    def script(self, script: Script, context: _Context, is_whole: bool = False) -> None:
        for statement, following in zip(script, [*script[1:], None]):
            if statement.is_background:
                self._job(statement, context)
            elif following and _READS_PARTS.match(self._text, following.start):
                continue  # Any further command would replace what bash keeps there.
            elif following and _READS_STATUS.match(self._text, following.start):
                self._statement(statement, context._replace(is_allowed=True))
                self._add(statement.end, " && :")
            else:
                is_last = is_whole and not following and not self._functions
                if is_last and len(statement.pipelines[-1].parts) == 1:
                    self.last = self.spots[self._spot(statement.start, statement.end)]
                self._statement(statement, context, is_last, is_whole and self._is_check)

    def _job(self, statement: Statement, context: _Context) -> None:
        if not (self._owns_jobs or self._is_lax or context.is_allowed):
            spot = self._spot(statement.start, statement.end)
            self._add(statement.start, f"{{ trap 'harness_lost {spot}' EXIT; ")
            self._statement(statement, context, is_last=True)
            self._add(statement.end, "; }")

    def _statement(
        self, statement: Statement, context: _Context, is_last: bool = False, is_check: bool = False
    ) -> None:
        pipelines, operators = statement.pipelines, statement.operators
        asked = 0
        while not is_check and asked < len(pipelines) and _is_question(pipelines[asked]):
            asked += 1
        # `[ -f a ] && b` is no failure where the answer is no, but `make && b` is.
        is_overlooked = "&&" in operators[asked:] or (is_check and pipelines[-1].is_negated)
        is_wrapped = is_overlooked and not (is_last or context.is_allowed)
        first = asked if "||" not in operators[asked:] else 0
        for index, pipeline in enumerate(pipelines):
            if is_wrapped and index == first:
                self._add(pipeline.start, "{ ")
            is_final = index == len(operators)
            is_allowed = context.is_allowed or "||" in operators[index:] or pipeline.is_negated
            inner = context._replace(is_allowed=is_allowed or (index < asked and not is_final))
            self._pipeline(pipeline, inner, is_noted=not (is_last and is_final))
            # Right before &&, `set -e` would not hold inside a function or a compound command.
            if not (is_final or inner.is_allowed or all(map(self._is_program, pipeline.parts))):
                self._add(pipeline.parts[-1].end, "; harness_same")
        if is_wrapped:
            spot = self._spot(pipelines[first].start, statement.end)
            self._add(statement.end, f"; harness_status {spot}; }}")

    def _pipeline(self, pipeline: Pipeline, context: _Context, is_noted: bool) -> None:
        parts, end = pipeline.parts, pipeline.parts[-1].end
        if len(parts) == 1 or pipeline.is_negated:
            for part in parts:
                self._part(part, context, is_noted)
            return
        whole = self._spot(parts[-1].start, end)
        self._add(pipeline.start, "{ ")
        for index, part in enumerate(parts[:-1]):
            is_cut = any(_STOPS_READING.match(" ".join(each.words)) for each in parts[index + 1 :])
            words = f"{self._spot(part.start, part.end)} {whole}{' cut' if is_cut else ''}"
            self._add(part.start, f"{{ trap 'harness_part {words}' EXIT; ")
            self._part(part, context._replace(excused=_SIGPIPE), is_noted=False)
            self._add(part.end, "; }")
        # Before && a failure does not end the script, but neither would one inside these parts.
        is_plain = all(map(self._is_program, parts))
        self._part(parts[-1], context, is_noted=not is_plain)
        word = " quiet" if context.is_allowed else context.excused or " loud"
        self._add(end, f"{' && :' if is_plain else ''}; harness_join {whole}{word}; }}")

    def _part(self, part: ShellCommand, context: _Context, is_noted: bool) -> None:
        program = _program(part)
        if _SETS_PIPEFAIL.fullmatch(self._text, part.start, part.end):
            # dash may end at that option, and pipelines are watched without it.
            self._add(part.start, "{ command ")
            self._add(part.end, " 2>/dev/null || :; }")
            return
        is_noted = is_noted and not context.is_allowed
        is_exit = program in ("exit", "return")
        is_noted &= bool(re.fullmatch(r"[1-9]\d*", part.words[-1])) if is_exit else True
        is_noted &= is_exit or self._is_program(part)
        spot = self._spot(part.start, part.end) if is_noted else 0
        if is_noted:
            self._add(part.start, f"{{ harness_exit {spot} {part.words[-1]}; " if is_exit else "{ ")
        # Files such as a toolchain's `env.sh` are seldom written for `set -e`.
        is_sourced = program in (".", "source")
        if is_sourced:
            self._add(part.start, "{ harness_options=$-; set +e; ")
            # Without `command`, a missing file would end the shell before its note.
            self._add(part.start, "command " if self._text.startswith(". ", part.start) else "")
        if re.match("wait [^-]", " ".join(part.words)) and not context.is_allowed:
            self._add(self._text.index("wait", part.start), "harness_wait ")
        for inner in filter(None, part.substitutions):
            self._substitution(inner, part, context)
        for body in part.bodies:
            self.script(body, _Context() if part.function else context)
        if _LOOP.match(self._text, part.start) and not (self._is_check or context.is_allowed):
            # A loop takes the status of its last round, where the answer may have been no.
            for last in part.bodies[-1][-1:] if part.bodies else ():
                if last.operators and _is_question(last.pipelines[0]) and not last.is_background:
                    self._add(last.end, "; :")
        if is_sourced:
            self._add(part.end, "; harness_sourced; }")
        if is_noted:
            noting = "" if is_exit else f" || harness_failed {spot}{context.excused}"
            self._add(part.end, f"{noting}; }}")

    def _substitution(self, inner: Script, part: ShellCommand, context: _Context) -> None:
        first = inner[0].pipelines[0].parts[0]
        if not first.words and not first.bodies:  # bash's $(<file), which must stand alone
            return
        if context.is_allowed or _QUESTION.match(" ".join(part.words)):
            self._add(inner[0].start, "set +e; ")
            context = context._replace(is_allowed=True)
        elif not self._is_lax and (not part.words or _program(part)):
            # Only an assignment by itself takes the status over.
            spot = self._spot(inner[0].start, inner[-1].end)
            self._add(inner[0].start, f"trap 'harness_lost {spot}' EXIT; ")
        self.script(inner, context)

    def _is_program(self, part: ShellCommand) -> bool:
        """Whether it runs none of the script's own commands."""
        return not part.bodies and _program(part) not in ("eval", *self._functions)

    def _spot(self, start: int, end: int) -> int:
        text = " ".join(self._text[start:end].replace("\\\n", "").split())
        shown = text if len(text) <= _MOST_SHOWN else text[: _MOST_SHOWN - 3] + "..."
        self.spots.append(Spot(self._text.count("\n", 0, start) + 1, shown))
        return len(self.spots) - 1

    def _add(self, place: int, text: str) -> None:
        self.edits.append((place, text))


def _program(part: ShellCommand) -> str:
    return next((word for word in part.words if not _ASSIGNMENT.match(word)), "")
