"""What a trial executes, and the fingerprint that says whether two trials did the same work."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from agent.names import PYTHON_MARK
from harness.digest import digest
from harness.space import LISTABLE, Configuration, Space
from harness.template import Template, Words

_MOST_GUESSES = 4096


@dataclass(frozen=True)
class InputFile:
    name: str  # its place in the trial's folder
    path: Path
    sha256: str
    executable: bool


@dataclass(frozen=True)
class Workload:
    space: Space
    vocabulary: dict[str, dict[str, list[str]]]
    """For options that map levels to words: every level, also those left out of the space."""
    params: dict[str, str]
    command: list[Template]
    shell: bool
    prepare: Template | None
    setup: Template | None
    stdout: Template | None
    env: dict[str, Template]
    files: list[InputFile]
    warmup: int

    @cached_property
    def fixed_words(self) -> Words:
        return {"python": [PYTHON_MARK], **{name: [value] for name, value in self.params.items()}}

    @cached_property
    def choices(self) -> dict[str, list[list[str]]]:
        """All that each placeholder can stand for."""
        choices = {name: [list(words)] for name, words in self.fixed_words.items()}
        for name, levels in self.space.options.items():
            choices[name] = [self.vocabulary.get(name, {}).get(level, [level]) for level in levels]
        return choices

    def words(self, configuration: Configuration) -> Words:
        words = dict(self.fixed_words)
        for name, level in zip(self.space.options, configuration, strict=True):
            words[name] = self.vocabulary[name][level] if name in self.vocabulary else [level]
        return words

    def render(self, configuration: Configuration) -> dict[str, Any]:
        """The parts of a trial that depend on its levels."""
        words = self.words(configuration)
        if self.shell:
            command = ["sh", "-c", self.command[0].shell(words)]
        else:
            command = [word for template in self.command for word in template.words(words)]
        return {
            "command": command,
            "prepare": self.prepare.shell(words) if self.prepare else None,
            "stdout": self.stdout.plain(words) if self.stdout else None,
            "env": {name: value.plain(words) for name, value in self.env.items()},
        }

    @cached_property
    def setup_script(self) -> str | None:
        return self.setup.shell(self.fixed_words) if self.setup else None

    @cached_property
    def fixed_env(self) -> dict[str, str]:
        """The variables that no option changes, which `setup`, `version` and `requires` see."""
        return {
            name: value.plain(self.fixed_words)
            for name, value in self.env.items()
            if set(value.names) <= self.fixed_words.keys()
        }

    @cached_property
    def _fixed_parts(self) -> dict[str, str]:
        # Moving a file to another folder changes nothing, unless only folders tell two apart.
        uses = Counter(Path(file.name).name for file in self.files)
        files = sorted(
            (short if uses[short := Path(file.name).name] == 1 else file.name, file.sha256)
            for file in self.files
        )
        return {
            "shell": digest(self.shell),
            "setup": digest(self.setup_script),
            "params": digest(self.params),
            "files": digest(files),
            "warmup": digest(self.warmup),
        }

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash of each part of the definition, to tell users which one changed."""
        return {
            **self._fixed_parts,
            "command": digest([word.text for word in self.command]),
            "prepare": digest(self.prepare and self.prepare.text),
            "stdout": digest(self.stdout and self.stdout.text),
            "env": digest({name: value.text for name, value in self.env.items()}),
            "options": digest([list(self.space.options.items()), self.vocabulary]),
        }

    @cached_property
    def digest(self) -> str:
        return digest(self.parts)

    @cached_property
    def _fixed_digest(self) -> str:
        return digest(self._fixed_parts)

    def fingerprint(self, rendered: Mapping[str, Any]) -> str:
        return digest([self._fixed_digest, rendered])

    def recognise(self, levels: Mapping[str, str], fingerprint: str) -> Configuration | None:
        """The configuration that does the work of a stored trial today, if one does.

        An imported trial without a fingerprint is taken at its word.
        """
        if not fingerprint:
            same = levels.keys() == self.space.options.keys()
            return tuple(levels[name] for name in self.space.options) if same else None
        for guess in itertools.islice(self._guesses(levels), _MOST_GUESSES):
            if self.fingerprint(self.render(guess)) == fingerprint:
                return guess
        return self._by_fingerprint.get(fingerprint)

    def _guesses(self, levels: Mapping[str, str]) -> Iterator[Configuration]:
        choices = []
        for name, present in self.space.options.items():
            known = self.vocabulary.get(name)
            if name in levels and (known is None or levels[name] in known):
                choices.append([levels[name]])
            elif known:
                choices.append([level for level in known if not known[level]] or list(known))
            else:
                choices.append(present)
        return itertools.product(*choices)

    @cached_property
    def _by_fingerprint(self) -> dict[str, Configuration]:
        if self.space.size > LISTABLE:
            return {}
        return {self.fingerprint(self.render(each)): each for each in reversed(list(self.space))}
