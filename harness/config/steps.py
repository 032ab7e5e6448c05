"""A benchmark's commands and scripts as templates, and the checks on their placeholders."""

import shlex
from typing import Any

from harness.benchmark.constraint import names_in
from harness.benchmark.template import Template
from harness.benchmark.workload import ServiceTemplates, Workload
from harness.config.conditions import added_options
from harness.config.document import Place
from harness.config.inputs import read_files, read_inputs
from harness.config.layers import Layers
from harness.config.options import read_space
from harness.config.revisions import Revisions, repository_of
from harness.text import closest


class Templates:
    """Makes each template, and remembers its place for the checks."""

    def __init__(self, layers: Layers) -> None:
        self._layers, keys = layers, layers.keys
        self._scripts: dict[Place, Template] = {}
        self._commands: dict[Place, list[Template]] = {}
        self._all: dict[Place, list[Template]] = {}
        space, vocabulary, groups = read_space(layers)
        self._varying = {*space.options, *groups}
        has_port = bool(keys.service) and "port" not in {*self._varying, *keys.params}
        self._declared = {*self._varying, *keys.params, "python", *(["port"] if has_port else [])}
        self.repository = repository_of(layers)
        contents = {"input": read_inputs(layers)} if keys.inputs else {}
        files = read_files(layers)
        revisions = Revisions(layers, self.repository, files) if self.repository else None
        if revisions:
            contents["revision"] = revisions.listed(space.options["revision"])
        for index, name in enumerate(keys.run_only):
            if name not in keys.env:
                problem = f"'env' has no variable {name}; {closest(name, keys.env)}"
                raise layers.error(("run_only", index), problem)
        self.workload = Workload(
            space=space,
            vocabulary=vocabulary,
            groups=groups,
            params=keys.params,
            command=self.command(("command",), keys.command),
            shell=keys.shell,
            setup=self.script(("setup",), keys.setup),
            build=self.script(("build",), keys.build),
            prepare=self.script(("prepare",), keys.prepare),
            check=self.script(("check",), keys.check),
            stdin=self.text(("stdin",), keys.stdin) if keys.stdin else None,
            stdout=self.text(("stdout",), keys.stdout) if keys.stdout else None,
            env={name: self.text(("env", name), value) for name, value in keys.env.items()},
            service=self._service(has_port),
            has_port=has_port,
            files=files,
            run_only=keys.run_only,
            find_commit=revisions.find if revisions else lambda _: None,
            contents=contents,
            warmup=keys.warmup,
            keep=keys.keep,
        )

    def text(self, place: Place, text: str) -> Template:
        self._all.setdefault(place, []).append(template := Template(text, self._declared))
        return template

    def script(self, place: Place, text: str | None) -> Template | None:
        if text:
            self._scripts[place] = self.text(place, text)
        return self._scripts.get(place)

    def command(self, place: Place, given: Any) -> list[Template]:
        words = self._commands[place] = [self.text(place, w) for w in self._words(place, given)]
        if self._layers.keys.shell:
            self._scripts[place] = words[0]
        return words

    def profile(self) -> Template | None:
        """It is no part of the workload, since no trial runs it."""
        if not (text := self._layers.keys.profile):
            return None
        template = Template(text, {*self._declared, "command"})
        if "command" not in template.names:
            raise self._layers.error(("profile",), "must run {command} under the profiler")
        if problem := template.shell_problem(self.workload.choices | {"command": [["a b"]]}):
            raise self._layers.error(("profile",), problem)
        return template

    def check(self) -> None:
        """Call it once all the templates are made."""
        error, choices = self._layers.error, self.workload.choices
        for place, templates in self._all.items():
            names = {name for template in templates for name in template.names}
            for name in (
                names & self._varying if place[0] in ("setup", "version", "requires") else ()
            ):
                raise error(
                    place, f"runs once, so it cannot use {{{name}}}; use 'prepare' or 'build'"
                )
            if self.workload.has_port and "port" in names and place[0] in ("setup", "build"):
                raise error(place, "each trial has its own {port}; use it in 'prepare' instead")
        for place, template in self._scripts.items():
            if problem := template.shell_problem(choices):
                raise error(place, problem)
        for place, words in self._commands.items():
            if all(word.is_whole and [] in choices[word.names[0]] for word in words):
                raise error(place, "some levels leave it empty; start it with a program")
            for word in () if self.workload.shell else words:
                for name in () if word.is_whole else word.names:
                    if name in self.workload.groups or any(len(each) > 1 for each in choices[name]):
                        problem = (
                            f"{{{name}}} stands for several words, but is part of '{word.text}'"
                        )
                        raise error(place, f"{problem}; put spaces around it")
        self._check_used()

    def _check_used(self) -> None:
        layers, workload = self._layers, self.workload
        parts = (each for place, each in self._all.items() if place[0] != "metrics")
        used = {name for templates in parts for template in templates for name in template.names}
        used.update(*(members for name, members in workload.groups.items() if name in used))
        used.update(*(names_in(text) & workload.params.keys() for text in layers.keys.constraints))
        for name in [*workload.space.options, *workload.params]:
            if name in used or name in added_options(layers):
                continue
            group = next((group for group, own in workload.groups.items() if name in own), name)
            if group != name and used.intersection(workload.groups[group]):
                fix = f"put {{{name}}} or {{{group}}} in the command, or remove it"
                raise layers.error(("switches", group), f"nothing uses {name}; {fix}")
            name = group
            keys = ("options", "params", "ranges", "switches")
            key = next(key for key in keys if name in getattr(layers.keys, key))
            fix = f"put {{{name}}} in the command, or remove it"
            if layers.entry.use and name not in getattr(layers.base, key):
                fix = f"among the benchmark's {key}, {closest(name, getattr(layers.base, key))}"
            raise layers.error((key, name), f"nothing uses it; {fix}")

    def _service(self, has_port: bool) -> ServiceTemplates | None:
        if not (keys := self._layers.keys.service):
            return None
        start, ready = self.command(("service", "start"), keys.start), keys.ready
        port, place = ready and ready.port, ("service", "ready")
        if not ready and has_port and any("port" in word.names for word in start):
            port = "{port}"
        elif not ready:
            fix = "add {port: 8080}, {regex: PATTERN} or {command: SCRIPT}"
            raise self._layers.error(place, f"is missing, so a trial could start too early; {fix}")
        template = self.text((*place, "port"), port) if port else None
        if (
            template
            and not template.names
            and not (port and port.isdecimal() and 0 < int(port) < 65536)
        ):
            raise self._layers.error((*place, "port"), "expected '{port}' or a port's number")
        return ServiceTemplates(
            start=start,
            ready_port=template,
            ready_regex=ready.regex if ready else None,
            ready_script=self.script((*place, "command"), ready.command if ready else None),
            stop=self.script(("service", "stop"), keys.stop),
        )

    def _words(self, place: Place, command: Any) -> list[str]:
        layers = self._layers
        if not command or not str(command).strip():
            raise layers.error(place, f"is missing; add '{place[-1]}:'")
        if layers.keys.shell:
            if not isinstance(command, str):
                raise layers.error(place, "with 'shell: true' it must be one string")
            return [command]
        if not isinstance(command, str):
            if isinstance(command, list) and all(isinstance(word, str) for word in command):
                return list(map(str, command))
            raise layers.error(place, 'expected text; put quotes around a word such as "{level}"')
        try:
            return shlex.split(command.replace("\\\n", ""))
        except ValueError as error:
            raise layers.error(
                place, f"{error}; close it, or write the command as a list"
            ) from error
