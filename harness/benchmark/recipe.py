"""What a store keeps of a workload, so that it can say how to run a configuration by hand."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from harness.benchmark.template import Template, Words
from harness.benchmark.workload import Workload

_PYTHON, _PORT = "python3", "8765"


@dataclass(frozen=True)
class PickCommands:
    """Scripts for sh, in the order in which they are run."""

    build: str | None
    service: str | None
    command: str


@dataclass(frozen=True)
class Recipe:
    """The texts of the templates, and the words that their placeholders stand for."""

    command: list[str]
    shell: bool
    build: str | None
    service: list[str]
    stdin: str | None
    stdout: str | None
    env: dict[str, str]
    """Only the variables that options change. The others may hold secrets."""
    fixed_env: list[str]
    """The names of those others."""
    params: dict[str, str]
    vocabulary: dict[str, dict[str, list[str]]]
    groups: dict[str, list[str]]
    has_port: bool
    setup: str | None = None
    prepare: str | None = None
    folder: str | None = None
    """Where the benchmark's files are."""

    @classmethod
    def of(cls, workload: Workload) -> "Recipe":
        folders = [each.path.absolute().parent for each in workload.files]
        return cls(
            command=[word.text for word in workload.command],
            shell=workload.shell,
            build=workload.build.text if workload.build else None,
            service=[word.text for word in workload.service.start] if workload.service else [],
            stdin=workload.stdin.text if workload.stdin else None,
            stdout=workload.stdout.text if workload.stdout else None,
            env={k: each.text for k, each in workload.env.items() if k not in workload.fixed_env},
            fixed_env=list(workload.fixed_env),
            params=workload.params,
            vocabulary=workload.vocabulary,
            groups=workload.groups,
            has_port=workload.has_port,
            setup=workload.setup.text if workload.setup else None,
            prepare=workload.prepare.text if workload.prepare else None,
            folder=os.path.commonpath(folders) if folders else None,
        )

    def script(self, text: str, levels: Mapping[str, str]) -> str:
        """That of `setup` or `prepare`, in a shell of its own, since it may end with `exit`."""
        words = self._words(levels)
        return f"(\n{Template(text, words).shell(words).strip()}\n)"

    def commands(self, levels: Mapping[str, str]) -> PickCommands:
        """`levels` has every option and condition."""
        words = self._words(levels)
        command = self._command(self.command, words)
        files = ("<", self.stdin), (">", self.stdout)
        ends = "".join(
            f" {sign} {shlex.quote(Template(name, words).plain(words))}"
            for sign, name in files
            if name
        )
        if ends and self.shell:
            command = f"{{ {command}\n}}"
        build = Template(self.build, words).shell(words).strip() if self.build else None
        service = self._command(self.service, words) if self.service else None
        if service and self.shell:
            service = f"{{ {service}\n}}"
        return PickCommands(
            build and self._with_env(build, words, is_script=True),
            service and self._with_env(service, words, self.shell) + " &",
            self._with_env(command + ends, words, self.shell),
        )

    def _words(self, levels: Mapping[str, str]) -> Words:
        words = {"python": [_PYTHON], **({"port": [_PORT]} if self.has_port else {})}
        words |= {name: [text] for name, text in self.params.items()}
        for name, level in levels.items():
            words[name] = self.vocabulary.get(name, {}).get(level, [level])
        for name, members in self.groups.items():
            words[name] = [word for member in members for word in words[member]]
        return words

    def _command(self, texts: list[str], words: Words) -> str:
        if self.shell:
            return Template(texts[0], words).shell(words).strip()
        found = [word for text in texts for word in Template(text, words).words(words)]
        # As a template quotes them, since sh acts on words such as `time` or `A=1` at the start.
        first = Template("{word}", ["word"]).shell({"word": found[:1]})
        return " ".join([first, *map(shlex.quote, found[1:])])

    def _with_env(self, script: str, words: Words, is_script: bool) -> str:
        settings = " ".join(
            f"{name}={shlex.quote(Template(text, words).plain(words))}"
            for name, text in self.env.items()
        )
        if not settings:
            return script
        return f"(export {settings}\n{script}\n)" if is_script else f"{settings} {script}"
