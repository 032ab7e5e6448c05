"""Runs the steps of a benchmark, and makes sure that nothing wrong with one goes unsaid."""

import os
from typing import Callable, Dict, List, Optional, Set, Tuple

from agent import processes
from agent.disk import DiskWatch
from agent.launch import Command, Exit, Launcher
from agent.layout import list_folder, read_text, remove_tree, slug
from agent.masking import Mask
from agent.output import Capture, as_shown, complaint
from agent.records import PlannedBenchmark, StepLine
from agent.scripts import Spot, Strict, strict

_NOEXEC = getattr(os, "ST_NOEXEC", 0)
_READ_BYTES = 1 << 16
_KEPT_CHARACTERS = 1750
"""Of a failed step's output. With the cause, its error has at most 2,000."""
_TRACED_CHARACTERS = 20000
_KILLED = (-1, -9, -15, 137, 143)


class StepFailed(Exception):
    def __init__(self, step: str, error: str, exit_code: Optional[int], timed_out: bool) -> None:
        super().__init__(step, error, exit_code, timed_out)
        self.step, self.error, self.exit_code, self.timed_out = step, error, exit_code, timed_out


def how_it_ended(code: int) -> str:
    return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


def place_of(spot: Optional[Spot], step: str) -> str:
    """The words to follow how a step ended."""
    if not spot or spot.text.startswith(("exit ", "return ")):
        return f" at line {spot.line}" if spot and spot.line > 1 else ""
    # A check or a service is there to be heeded.
    fix = "" if step in ("check", "service") else " (add `|| true` if that is expected)"
    fix = " (sh may lack `source`; write `.`)" if spot.text.startswith("source ") else fix
    return f" at line {spot.line}, in `{spot.text}`{fix}"


class Steps:
    """Each step has output files of its own, since what it starts may write on after it."""

    def __init__(
        self,
        benchmark: PlannedBenchmark,
        place: str,
        launcher: Launcher,
        await_cause: Callable[[float], None],
        trace: Optional[Callable[[StepLine], None]],
        mask: Mask,
    ) -> None:
        self.mask = mask
        self._notes = os.path.join(place, slug(benchmark.name) + ".notes")
        os.makedirs(self._notes, exist_ok=True)
        self._scripts: Dict[str, Strict] = {}
        """The script that each step ran last, if it was one."""
        self._benchmark, self._place, self.launcher = benchmark, place, launcher
        self.await_cause, self._trace = await_cause, trace
        self._outputs: Dict[str, Tuple[Capture, Capture]] = {}
        self._spared: Set[int] = set()
        self._left: List[str] = []
        """The programs that the last timed command left at work."""
        self.nowhere = os.open(os.devnull, os.O_WRONLY)
        self.folder, self.env = place, dict(os.environ)
        self.warnings: List[str] = []

    def begin(self, folder: str, env: Dict[str, str]) -> None:
        self.folder, self.env, self.warnings = folder, env, []

    def end(self) -> None:
        """End every process."""
        self.launcher.end_groups()
        processes.end_children()
        self._spared = set()

    def spare_running(self) -> List[int]:
        """What runs now may live until `end`. Returns the children among it."""
        running = processes.descendants()
        self._spared = {process.session for process in running}
        return [process.pid for process in running if process.parent == os.getpid()]

    def outputs(self, step: str) -> Tuple[Capture, Capture]:
        if step not in self._outputs:
            self._outputs[step] = Capture(self._place), Capture(self._place)
        return self._outputs[step]

    def trim_output(self) -> None:
        for pair in self._outputs.values():
            for capture in pair:
                capture.trim()

    def close(self) -> None:
        os.close(self.nowhere)
        remove_tree(self._notes)
        for pair in self._outputs.values():
            for capture in pair:
                capture.close()

    def command(self, step: str, words: List[str], limit_s: float) -> Command:
        """With emptied output files."""
        stdout, stderr = self.outputs(step)
        stdout.clear()
        stderr.clear()
        self._scripts.pop(step, None)
        # Until a service is ready, its probe is meant to fail.
        may_fail = step == "ready" or self._is_excused(step, 1)
        if words[:2] in (["sh", "-c"], ["/bin/sh", "-c"]) and len(words) == 3 and not may_fail:
            script = strict(words[2], os.path.join(self._notes, step), step == "check")
            self._scripts[step], words = script, [*words[:2], script.text]
            for name in list_folder(self._notes) if script.spots else ():
                if name.partition(".")[0] == step:
                    os.unlink(os.path.join(self._notes, name))
        return Command(words, self.folder, self.env, stdout.descriptor, stderr.descriptor, limit_s)

    def script(self, step: str, script: Optional[str], limit_s: float) -> Optional[Exit]:
        """Raises StepFailed."""
        if not script:
            return None
        ended = self.run(step, self.command(step, ["/bin/sh", "-c", script], limit_s), [script])
        self.judge(step, ended, limit_s)
        self.note_complaint(step)
        return ended

    def run(self, step: str, command: Command, shown: List[str], label: str = "") -> Exit:
        """Raises the OSError of a full disk. Only what `prepare` starts may outlive its step."""
        disk, first = DiskWatch(self.folder), len(self.launcher.groups)
        ended = self.launcher.run(command, disk.look)
        self._left = []
        is_done = ended.is_ok or (self._is_excused(step, ended.exit_code) and not ended.timed_out)
        if step == "command" and is_done:
            self._left = processes.still_working(self._spared, ended.time_s)
            self._left = self._left or self.launcher.live_groups(first)
        if step != "prepare":
            processes.end_strays(self._spared)
            self.launcher.end_groups(first)
        disk.check(not ended.is_ok, self._shown(self.outputs(step)[1]))
        self.trace(
            step, shown, self.failure(step, ended.exit_code)[0], ended.time_s, command.stdout, label
        )
        return ended

    def failure(self, step: str, exit_code: int) -> Tuple[int, Optional[Spot]]:
        """The status of what failed in the step, or 0. In a script, also where that was."""
        script = self._scripts.get(step)
        if not script or not script.spots:
            return exit_code, None
        return script.failure(read_text(os.path.join(self._notes, step)), exit_code)

    def judge(self, step: str, ended: Exit, limit_s: float, subject: str = "") -> None:
        """Raises StepFailed, unless the step that has just run did all its work."""
        subject = subject or ("the command" if step == "command" else step)
        code, spot = self.failure(step, ended.exit_code)
        if (not code or self._is_excused(step, code)) and not ended.timed_out:
            if self._left:
                raise StepFailed(step, self._left_running(subject), 0, False)
            return
        if not ended.timed_out:
            # A shutdown or a wipe may reach a command before the agent; that is not its failure.
            self.await_cause(0.5 if code in _KILLED else 0.02)
        error = self.last_words(step, with_stdout=step != "command")
        if code == 126 and os.statvfs(self.folder).f_flag & _NOEXEC:
            error += f"\n{self.folder} is mounted noexec; set 'scratch:' to a folder that is not"
        place = place_of(spot, step)
        cause = f"timed out after {limit_s:g} s" if ended.timed_out else how_it_ended(code) + place
        if subject != "the command" or ended.timed_out or place or not error:
            error = f"{subject} {cause}" + (f": {error}" if error else "")
        raise StepFailed(step, error, code, ended.timed_out)

    def _is_excused(self, step: str, code: int) -> bool:
        """A program that could not be started, or was killed, has not done its work."""
        is_ignored = self._benchmark.ignores_status and step == "command"
        return is_ignored and code not in (126, 127) + _KILLED

    def _left_running(self, subject: str) -> str:
        return (
            f"{subject} left {self.mask(', '.join(self._left[:3]))} running, whose work would not "
            "be in the time; add `wait`, or start a daemon in 'prepare:' or 'service:'"
        )

    def last_words(self, step: str, with_stdout: bool = True) -> str:
        stdout, stderr = self.outputs(step)
        parts = [
            self._shown(stdout)[-_KEPT_CHARACTERS:] if with_stdout else "",
            self._shown(stderr),
        ]
        text = "\n".join(parts).strip()
        # A compiler's first message is the cause of the later ones. Other tools end with the cause.
        first = text.find("error", 0, -_KEPT_CHARACTERS) if step == "build" else -1
        if first < 0:
            return text[-_KEPT_CHARACTERS:]
        half = _KEPT_CHARACTERS // 2
        start = max(text.rfind("\n", 0, first) + 1, first - half // 2)
        return f"{text[start : start + half - 5]}\n...\n{text[-half:]}"

    def note_complaint(self, step: str, only_if_worded: bool = False) -> None:
        errors = self.outputs(step)[1].tail(_READ_BYTES)
        expected = self._benchmark.ignore_stderr
        said = errors and complaint(errors, expected, only_if_worded, self.mask)
        if said:
            self.warnings.append(f"{step}: exited with status 0, but said: {said}")

    def _shown(self, capture: Capture) -> str:
        """Masked before it is cut short, which could leave a part of a secret."""
        text = capture.tail(_READ_BYTES)
        return text and self.mask(as_shown(text))[-_TRACED_CHARACTERS:]

    def trace(
        self,
        step: str,
        shown: List[str],
        exit_code: Optional[int],
        time_s: float,
        stdout: int = -1,
        label: str = "",
    ) -> None:
        if self._trace:
            own, stderr = self.outputs(step)
            printed = self._shown(own) if stdout in (-1, own.descriptor) else ""
            output = printed, self._shown(stderr)
            self._trace(
                StepLine(self._benchmark.name, label or step, shown, time_s, *output, exit_code)
            )
