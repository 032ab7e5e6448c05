"""What a trial executes, and the fingerprint that says whether two trials did the same work."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agent.names import PORT_MARK, PYTHON_MARK
from harness.benchmark.digest import digest
from harness.benchmark.space import LISTABLE, Configuration, Space
from harness.benchmark.template import Template, Words

CHUNK_BYTES = 1 << 18

_MOST_GUESSES = 4096
_NOTES_ITS_PATH = re.compile(
    r"\b(venv|virtualenv|(conda|mamba|micromamba)( env)? create|uv sync)\b"
)
_HASH = re.compile(r"[0-9a-f]{40,64}")
_BUILD_FILE = re.compile(r"(?i)(makefile|cmakelists\.txt|configure|\.mk|\.cmake)$")
_READ_BY_COMPILERS = re.compile(r"CC|CXX|FC|LDLIBS|(C|CXX|CPP|LD|F|RUST|GO)FLAGS")


@dataclass(frozen=True)
class InputFile:
    name: str  # its place in the trial's folder
    path: Path
    sha256: str
    executable: bool
    is_in_folder: bool = False  # whether it was sent as a part of one
    age_ns: int = 0  # how much older it is than the newest that is sent with it
    source: str = ""  # the entry of `source` that it is sent for, if that is all

    def size(self) -> int:
        return self.path.stat().st_size

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


class Content(NamedTuple):
    """What a level of `input` or `revision` holds."""

    digest: str
    files: Callable[[], list[InputFile]]
    """A revision's tree is one archive, which is packed only when a machine needs it."""
    commit: str | None = None
    is_marked: bool = False
    """Whether `digest` covers more than the commit says, such as that submodules are sent."""


class ServiceTemplates(NamedTuple):
    start: list[Template]
    ready_port: Template | None
    ready_regex: str | None
    ready_script: Template | None
    stop: Template | None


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
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Placeholders that stand for the words of several options."""
    contents: dict[str, dict[str, Content]] = field(default_factory=dict)
    """By `input` or `revision`, and level."""
    build: Template | None = None
    stdin: Template | None = None
    check: Template | None = None
    service: ServiceTemplates | None = None
    has_port: bool = False
    keep: list[str] = field(default_factory=list)
    run_only: list[str] = field(default_factory=list)
    find_commit: Callable[[str], Content | None] = field(default=lambda _: None, compare=False)
    """Also one that is not listed, by its full hash."""
    is_rearranged: bool = False
    """Whether a store has seen the same files in other folders, so that their places count."""

    @cached_property
    def fixed_words(self) -> Words:
        port = {"port": [PORT_MARK]} if self.has_port else {}
        return {"python": [PYTHON_MARK], **port, **{k: [text] for k, text in self.params.items()}}

    @cached_property
    def choices(self) -> dict[str, list[list[str]]]:
        """All that each placeholder can stand for."""
        choices = {name: [list(words)] for name, words in self.fixed_words.items()}
        for name, levels in self.space.options.items():
            choices[name] = [self.vocabulary.get(name, {}).get(level, [level]) for level in levels]
        for name, members in self.groups.items():
            choices[name] = [words for member in members for words in choices[member]]
        return choices

    def words(self, configuration: Configuration) -> Words:
        words = dict(self.fixed_words)
        for name, level in zip(self.space.options, configuration, strict=True):
            words[name] = self.vocabulary[name][level] if name in self.vocabulary else [level]
        for name, members in self.groups.items():
            words[name] = [word for member in members for word in words[member]]
        return words

    def command_words(self, command: list[Template], words: Words) -> list[str]:
        if self.shell:
            return ["sh", "-c", command[0].shell(words)]
        return [word for template in command for word in template.words(words)]

    def render(self, configuration: Configuration) -> dict[str, Any]:
        """The parts of a trial that depend on its levels.

        Only the first four are there when unused, so that stored fingerprints stay as they are.
        """
        words = self.words(configuration)

        def script(template: Template | None) -> str | None:
            return template.shell(words) if template else None

        rendered: dict[str, Any] = {
            "command": self.command_words(self.command, words),
            "prepare": script(self.prepare),
            "stdout": self.stdout.plain(words) if self.stdout else None,
            "env": {name: value.plain(words) for name, value in self.env.items()},
        }
        scripts = {"build": self.build, "check": self.check}
        rendered |= {key: script(template) for key, template in scripts.items() if template}
        if self.stdin:
            rendered["stdin"] = self.stdin.plain(words)
        if service := self.service:
            rendered["service"] = {
                "start": self.command_words(service.start, words),
                "ready_port": service.ready_port.plain(words) if service.ready_port else None,
                "ready_regex": service.ready_regex,
                "ready_script": script(service.ready_script),
                "stop": script(service.stop),
            }
        for name, contents in self.contents.items():
            # A commit that is named by its hash needs no entry to say what it holds.
            level = words[name][0]
            if name == "revision" and _HASH.fullmatch(level):
                content = self.find_commit(level)
                rendered[name] = [level, content.digest] if content and content.is_marked else level
            else:
                rendered[name] = contents[level].digest if level in contents else level
        if self._unusual_build_variables is not None:
            rendered["build_variables"] = self._unusual_build_variables
        return rendered

    @cached_property
    def build_variables(self) -> list[str]:
        """Those of `env` that options change and that reach the build, so each needs a build."""
        unchanged = {*self.fixed_env, *self.run_only}
        return [name for name in self.env if name not in unchanged] if self.build else []

    @cached_property
    def build_options(self) -> list[str]:
        """The options that a build depends on."""
        templates = [self.build, *(self.env[name] for name in self.build_variables)]
        named = {name for each in templates if each for name in each.names}
        named.update(*(members for name, members in self.groups.items() if name in named))
        named.update(self.contents.keys() & {"revision"})
        return [name for name in self.space.options if name in named]

    def build_of(self, levels: Mapping[str, str]) -> tuple[str | None, ...]:
        """Equal for the configurations that share a build."""
        return tuple(map(levels.get, self.build_options))

    @cached_property
    def _unusual_build_variables(self) -> list[str] | None:
        """A fingerprint without this list stands for a build that got the variables it names."""
        usual = self._named_by_build()
        return None if usual == self.build_variables else sorted(self.build_variables)

    def _named_by_build(self) -> list[str]:
        if not self.build:
            return []
        texts = [self.build.text]
        for file in self.files if self.env.keys() - self.fixed_env.keys() else ():
            is_read = _BUILD_FILE.search(file.name) or file.name in self.build.text
            if is_read and file.path.stat().st_size < 1 << 20:
                texts.append(file.path.read_text(errors="replace"))
        named = re.findall(r"\$(?:ENV)?[{(]?(\w+)", "\n".join(texts))
        varied = (name for name in self.env if name not in self.fixed_env)
        return [name for name in varied if name in named or _READ_BY_COMPILERS.fullmatch(name)]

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

    @property
    def has_folders(self) -> bool:
        return any(file.is_in_folder for file in self.files)

    @cached_property
    def layout(self) -> str:
        """Which file is where in the folders that are sent whole."""
        return digest([(file.name, file.sha256) for file in self.files if file.is_in_folder])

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
            "files": digest([files, self.layout] if self.is_rearranged else files),
            "warmup": digest(self.warmup),
            # Releases ran each build under its own path, so such builds shared one environment.
            **({"paths": "one"} if self._has_builds_that_need_one_path else {}),
            **({"keep": digest(self.keep)} if self.keep else {}),
        }

    @property
    def _has_builds_that_need_one_path(self) -> bool:
        has_builds = bool(self.build) or "revision" in self.contents
        return has_builds and bool(_NOTES_ITS_PATH.search(self.setup_script or ""))

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash of each part of the definition, to tell users which one changed."""
        newer = {
            **{key: getattr(self, key) for key in ("build", "stdin", "check", "service")},
            "switches": self.groups,
            **{f"{n}s": {k: v.digest for k, v in c.items()} for n, c in self.contents.items()},
        }
        env: object = {name: value.text for name, value in self.env.items()}
        if self._unusual_build_variables is not None:
            env = [env, self._unusual_build_variables]
        return {
            **{key: digest(_texts(value)) for key, value in newer.items() if value},
            **self._fixed_parts,
            "command": digest([word.text for word in self.command]),
            "prepare": digest(self.prepare and self.prepare.text),
            "stdout": digest(self.stdout and self.stdout.text),
            "env": digest(env),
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
        """The configuration that does the work of a stored trial today, if one does."""
        for guess in itertools.islice(self._guesses(levels), _MOST_GUESSES):
            if self.fingerprint(self.render(guess)) == fingerprint:
                return guess
        return self._by_fingerprint.get(fingerprint)

    def _guesses(self, levels: Mapping[str, str]) -> Iterator[Configuration]:
        choices = []
        for name, present in self.space.options.items():
            known = self.vocabulary.get(name)
            if name in self.contents and name in levels:
                # What `HEAD` held may have a tag today.
                choices.append(list(dict.fromkeys([levels[name], *present])))
            elif name in levels and (known is None or levels[name] in known):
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


def _texts(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_texts, value))
    return value.text if isinstance(value, Template) else value
