"""Runs the steps of a benchmark, and makes sure that nothing wrong with one goes unsaid."""

import os
from typing import Callable, Dict, List, Optional, Set, Tuple

from agent import processes
from agent.disk import DiskWatch
from agent.launch import Command, Exit, Launcher
from agent.output import Capture, as_shown, complaint
from agent.records import PlannedBenchmark, StepLine
from agent.scripts import reporting_failed_lines

_NOEXEC = getattr(os, "ST_NOEXEC", 0)
_READ_BYTES = 1 << 16
_KEPT_CHARACTERS = 2000
_KILLED = (-1, -9, -15, 137, 143)


class StepFailed(Exception):
    def __init__(self, step: str, error: str, exit_code: Optional[int], timed_out: bool) -> None:
        super().__init__(step, error, exit_code, timed_out)
        self.step, self.error, self.exit_code, self.timed_out = step, error, exit_code, timed_out


def how_it_ended(exit_code: int) -> str:
    return (
        f"was ended by signal {-exit_code}" if exit_code < 0 else f"exited with status {exit_code}"
    )


class Steps:
    """Each step has output files of its own, since what it starts may write on after it."""

    def __init__(
        self,
        benchmark: PlannedBenchmark,
        place: str,
        launcher: Launcher,
        await_cause: Callable[[float], None],
        trace: Optional[Callable[[StepLine], None]],
    ) -> None:
        self._benchmark, self._place, self.launcher = benchmark, place, launcher
        self.await_cause, self._trace = await_cause, trace
        self._outputs: Dict[str, Tuple[Capture, Capture]] = {}
        self._spared: Set[int] = set()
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
        for pair in self._outputs.values():
            for capture in pair:
                capture.close()

    def command(self, step: str, words: List[str], limit_s: float) -> Command:
        """With emptied output files."""
        stdout, stderr = self.outputs(step)
        stdout.clear()
        stderr.clear()
        if words[:2] == ["sh", "-c"] and len(words) == 3:
            words = ["sh", "-c", reporting_failed_lines(words[2])]
        return Command(words, self.folder, self.env, stdout.descriptor, stderr.descriptor, limit_s)

    def script(self, step: str, script: Optional[str], limit_s: float) -> Optional[Exit]:
        """Raises StepFailed."""
        if not script:
            return None
        is_strict = step == "check"
        words = ["/bin/sh", "-ec" if is_strict else "-c", reporting_failed_lines(script, is_strict)]
        ended = self.run(step, self.command(step, words, limit_s), [script])
        self.judge(step, ended, limit_s)
        self.note_complaint(step)
        return ended

    def run(self, step: str, command: Command, shown: List[str], label: str = "") -> Exit:
        """Raises the OSError of a full disk. Only what `prepare` starts may outlive its step."""
        disk, first = DiskWatch(self.folder), len(self.launcher.groups)
        ended = self.launcher.run(command, disk.look)
        if step != "prepare":
            left = processes.end_strays(self._spared)
            self.launcher.end_groups(first)
            if left and ended.is_ok:
                fix = (
                    "its work is not in the time. Add `wait`; in sh, &> also starts background work"
                )
                if step != "command":
                    fix = "start a server with 'service:' or in 'prepare:'"
                self.warnings.append(
                    f"{step}: left {', '.join(left[:3])} still running, which was ended; {fix}"
                )
        disk.check(not ended.is_ok, self.outputs(step)[1].tail(_READ_BYTES))
        self.trace(step, shown, ended.exit_code, ended.time_s, command.stdout, label)
        return ended

    def judge(self, step: str, ended: Exit, limit_s: float, subject: str = "") -> None:
        """Raises StepFailed, unless the step ended well."""
        if ended.is_ok:
            return
        if not ended.timed_out:
            # A shutdown or a wipe may reach a command before the agent; that is not its failure.
            self.await_cause(0.5 if ended.exit_code in _KILLED else 0.02)
        error = self.last_words(step, with_stdout=step != "command")
        if ended.exit_code == 126 and os.statvfs(self.folder).f_flag & _NOEXEC:
            error += f"\n{self.folder} is mounted noexec; set 'scratch:' to a folder that is not"
        cause = (
            f"timed out after {limit_s:g} s" if ended.timed_out else how_it_ended(ended.exit_code)
        )
        subject = subject or ("the command" if step == "command" else step)
        if subject != "the command" or ended.timed_out or not error:
            error = f"{subject} {cause}" + (f": {error}" if error else "")
        raise StepFailed(step, error, ended.exit_code, ended.timed_out)

    def last_words(self, step: str, with_stdout: bool = True) -> str:
        stdout, stderr = self.outputs(step)
        parts = [stdout.tail() if with_stdout else "", stderr.tail(_READ_BYTES)]
        text = as_shown("\n".join(parts)).strip()
        # A compiler's first message is the cause of the later ones.
        first = text.find("error") if step == "build" and len(text) > _KEPT_CHARACTERS else -1
        start = (
            text.rfind("\n", 0, first) + 1 if first >= 0 else max(0, len(text) - _KEPT_CHARACTERS)
        )
        return text[start : start + _KEPT_CHARACTERS]

    def note_complaint(self, step: str, only_if_worded: bool = False) -> None:
        errors = self.outputs(step)[1].tail(_READ_BYTES)
        said = errors and complaint(errors, self._benchmark.ignore_stderr, only_if_worded)
        if said:
            self.warnings.append(f"{step}: exited with status 0, but said: {said}")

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
            printed = own.tail() if stdout in (-1, own.descriptor) else ""
            output = as_shown(printed), as_shown(stderr.tail())
            self._trace(
                StepLine(self._benchmark.name, label or step, shown, time_s, *output, exit_code)
            )
