"""The folders in which one benchmark's trials run: one for `setup`, and one for each build.

BENCHMARK/                        the files, and what `setup` made
BENCHMARK.own/ready               what that folder must hold; it is written last
BENCHMARK.own/copies/             untouched copies of what `setup` made
BENCHMARK.own/builds/KEY/         `work`, `ready` and `copies`, likewise, for one build
BENCHMARK.own/spare/              inputs and large files that no folder has just now
"""

import contextlib
import json
import os
import stat
import tarfile
from typing import AbstractSet, Dict, Iterable, List, NamedTuple, Optional, Set

from agent import manifest, processes
from agent.layout import list_folder, read_record, read_text, remove_tree, slug, write_whole
from agent.manifest import Entry, Manifest
from agent.names import Wiped
from agent.records import PlannedBenchmark, PlannedBuild, PlannedConfiguration
from agent.steps import StepFailed, Steps

_LEAST_TIMEOUT_S = 3600
_RULE_FILES = ("makefile", "gnumakefile", "build.ninja")


class Made(NamedTuple):
    """A folder as `setup` or a build left it."""

    folder: str
    record: str
    files: Manifest
    warnings: List[str]
    seconds: Optional[float] = None
    failure: Optional[List[object]] = None
    size: int = 0
    key: object = None


class Folders:
    def __init__(self, benchmark: PlannedBenchmark, folder: str, root: str, steps: Steps) -> None:
        self._benchmark, self._root, self._steps = benchmark, root, steps
        self._own = folder + ".own"
        self._spare = os.path.join(self._own, "spare")
        self._limit_s = max(_LEAST_TIMEOUT_S, benchmark.timeout_s)
        self.base = Made(folder, os.path.join(self._own, "ready"), {}, [])
        self._active = self.base
        self._input: Manifest = {}
        self._inputs: Dict[int, Manifest] = {}
        self._sizes: Dict[str, int] = {}
        """Of the builds that are kept, the one used longest ago first."""
        self._tried: Set[str] = set()
        self._stamps: Dict[str, object] = {}
        self._known: Set[str] = set()
        self._watched: Set[str] = set()
        """The folders of inputs, in which a new file is a change."""

    def set_up(self, env: Dict[str, str], version: Optional[str]) -> None:
        """Make the first folder, unless it is ready. Raises StepFailed."""
        # A power cut can empty files that were never synced, so a new boot sets up again.
        key = [self._benchmark.setup_key, version, processes.boot_id()]
        folder, record = self.base[:2]
        found = _read(record)
        if not found or found.key != key or found.folder != folder:
            remove_tree(self._own)
            remove_tree(folder)
            os.makedirs(folder)
            sent = manifest.of_sent(self._benchmark.files, self._root)
            manifest.restore(folder, sent, self._spare)
            made = self._make("setup", self._benchmark.setup, env, Made(folder, record, sent, []))
            found = _write(made._replace(key=key))
        self._leave(is_moving=True)
        self.base = self._active = found
        records = (_read(self._build_path(key, "ready")) for key in list_folder(self._build_path()))
        self._sizes = {str(made.key): made.size for made in records if made}
        self._tidy(found, {})

    def enter(
        self, configuration: PlannedConfiguration, env: Dict[str, str], is_retry: bool
    ) -> Made:
        """The folder for a trial, with its input. Raises the StepFailed of its build."""
        if self._benchmark.folder:
            return self.base._replace(folder=os.path.expanduser(self._benchmark.folder))
        build = None if configuration.build is None else self._benchmark.builds[configuration.build]
        record = self._build_path(build.key, "ready") if build else self.base.record
        wanted = self._input_of(configuration.input)
        if record == self._active.record and (wanted is self._input or not wanted):
            return self._active
        self._leave(is_moving=record != self._active.record)
        if record != self._active.record:
            self._active = self._built(build, env, is_retry) if build else self.base
        self._tidy(self._active, wanted)
        return self._active

    def close(self) -> None:
        """The next plan may start with another build or input."""
        self._leave(is_moving=bool(self._benchmark.builds))

    def remove_outputs(self, configuration: PlannedConfiguration) -> None:
        """What an earlier trial wrote must not pass for this one's output."""
        self.remove_new(filter(None, [configuration.stdout, *configuration.file_metrics.values()]))

    def remove_new(self, names: Iterable[str]) -> None:
        """Those of the files that are no inputs."""
        for name in names:
            path = os.path.normpath(os.path.join(self._active.folder, name))
            inner = path[len(self._active.folder) + 1 :]
            is_inside = path.startswith(self._active.folder + "/")
            if is_inside and inner not in self._active.files and inner not in self._input:
                with contextlib.suppress(OSError):
                    os.unlink(path)

    def changes(self) -> Set[str]:
        """The files that are not as the trial found them, and new ones among the inputs."""
        folder, files = self._active.folder, {**self._active.files, **self._input}
        now = manifest.stamps(folder, files)
        names = {name for name in files if now.get(name) != self._stamps.get(name)}
        return names.union(manifest.added(folder, self._watched, self._known))

    def restore(self, excused: AbstractSet[str], is_forced: bool) -> List[str]:
        """After a trial that changed an input, put the whole folder back. Returns the warnings.

        New files go too, since one may be a script's note that it has made its change.
        """
        if not os.path.exists(self.base.record) or not os.path.isdir(self._active.folder):
            raise Wiped
        names, files = self.changes(), {**self._active.files, **self._input}
        lost = {
            n for n in names & files.keys() if stat.S_ISREG(files[n].mode) and not files[n].source
        }
        if names or is_forced:
            for name in sorted(names - lost):
                manifest.discard(self._active.folder, name)
            self._tidy(self._active, self._input, is_reset=True)
        for name in sorted(lost - excused)[:1]:
            cause = "there was no room for a copy, so later trials do other work"
            return [f"inputs: the trial changed {name}; {cause}"]
        told = sorted(names - excused)
        more = f" and {len(told) - 1} more" if told[1:] else ""
        return [f"inputs: the trial changed {told[0]}{more}, which was restored"] if told else []

    def _restore(self, files: Manifest) -> List[str]:
        try:
            return manifest.restore(self._active.folder, files, self._spare)
        except FileNotFoundError:
            manifest.remove(self.base.record)
            raise

    def _tidy(self, made: Made, wanted: Manifest, is_reset: bool = False) -> None:
        """What trials have added stays only while the workload and the input are the same."""
        os.makedirs(made.folder, exist_ok=True)
        if wanted:
            for name in [name for name in made.files if name.partition("/")[0] == "input"]:
                del made.files[name]
        self._input, files = wanted, {**made.files, **wanted}
        folders = manifest.parents(files)
        self._known = {*files, *folders}
        self._watched = manifest.parents([*wanted, *(file.name for file in self._benchmark.files)])
        note, sources = made.record + ".used", sorted(entry.source for entry in wanted.values())
        use = slug(json.dumps([self._benchmark.context.provenance["definition"], sources]))
        # A runner that was killed may also have left a change behind.
        if is_reset or read_text(note) != use or not self._is_intact(made):
            inner = folders.union(name for name, entry in files.items() if stat.S_ISDIR(entry.mode))
            for name in manifest.added(made.folder, ["", *inner], self._known):
                manifest.discard(made.folder, name)
            write_whole(note, use)
        self._restore(made.files)
        self._restore(wanted)
        self._stamps = manifest.stamps(made.folder, files)

    def _is_intact(self, made: Made) -> bool:
        small = {n: entry for n, entry in made.files.items() if entry.size < manifest.LARGE_BYTES}
        added = manifest.added(made.folder, self._watched, self._known)
        return not added and not manifest.changed(made.folder, small)

    def _leave(self, is_moving: bool) -> None:
        made, moved = self._active, dict(self._input)
        if is_moving:
            shared = (
                name for name, entry in made.files.items() if self.base.files.get(name) == entry
            )
            large = (name for name in shared if made.files[name].size >= manifest.LARGE_BYTES)
            moved.update((name, made.files[name]) for name in large)
        if moved:
            manifest.park(made.folder, moved, self._spare)
        self._input = {}
        if is_moving:
            self._active = made._replace(record="", files={})

    def _input_of(self, index: Optional[int]) -> Manifest:
        if index is not None and index not in self._inputs:
            self._inputs[index] = manifest.of_sent(self._benchmark.inputs[index].files, self._root)
        return {} if index is None else self._inputs[index]

    def _built(self, build: PlannedBuild, env: Dict[str, str], is_retry: bool) -> Made:
        made = _read(self._build_path(build.key, "ready"))
        if not made or (made.failure and is_retry and build.key not in self._tried):
            self._tried.add(build.key)
            self._make_room()
            made = _write(self._build(build, env))
        self._sizes.pop(build.key, None)
        self._sizes[build.key] = made.size
        if made.failure:
            raise StepFailed(*made.failure)  # type: ignore[arg-type]
        return made

    def _build(self, build: PlannedBuild, env: Dict[str, str]) -> Made:
        folder, record = (self._build_path(build.key, name) for name in ("work", "ready"))
        remove_tree(self._build_path(build.key))
        os.makedirs(folder)
        if build.tree:
            archive = os.path.join(self._root, "cache", build.tree.sha256)
            manifest.verify(archive)
            with tarfile.open(archive) as tar:
                # It is the user's own tree, whose links may point anywhere.
                setattr(tar, "extraction_filter", lambda member, path: member)  # noqa: B010
                tar.extractall(folder)
        # `files` win over the tree, but the links that give them a short name do not.
        files = {
            name: entry
            for name, entry in self.base.files.items()
            if not (stat.S_ISLNK(entry.mode) and os.path.lexists(os.path.join(folder, name)))
        }
        made = Made(folder, record, files, [], key=build.key)
        self._active = made
        try:
            self._restore(made.files)
            before = dict(manifest.walk(folder)) if build.script else {}
            made = self._make("build", build.script, dict(env, **build.env), made)
            made.warnings.extend(_not_rebuilt(before, made.files))
        except StepFailed as failure:
            self._leave(is_moving=True)
            remove_tree(folder)
            return made._replace(files={}, failure=list(failure.args))
        except BaseException:
            self._active = made._replace(record="", files={})
            raise
        shared = {name for name, entry in made.files.items() if self.base.files.get(name) == entry}
        small = sum(made.files[n].size for n in shared if made.files[n].size < manifest.LARGE_BYTES)
        own = sum(entry.size for name, entry in made.files.items() if name not in shared)
        return made._replace(size=small + 2 * own)

    def _make(self, step: str, script: Optional[str], env: Dict[str, str], made: Made) -> Made:
        self._steps.begin(made.folder, env)
        try:
            ended = self._steps.script(step, script, self._limit_s)
        finally:
            self._steps.end()
        files = manifest.keep(
            made.folder, made.files, os.path.join(os.path.dirname(made.record), "copies")
        )
        seconds = ended.time_s if ended and step == "build" else None
        return made._replace(files=files, warnings=self._steps.warnings, seconds=seconds)

    def _make_room(self) -> None:
        """Builds may take half of what is free without them, and no more than their limit."""
        disk, sizes = os.statvfs(self._own), self._sizes
        room = (disk.f_bavail * disk.f_frsize + sum(sizes.values())) // 2
        limit = min(self._benchmark.keep_builds_bytes, room) - max(sizes.values(), default=0)
        # The record of a failure takes no room, and spares a second try.
        for key in [key for key, size in sizes.items() if size]:
            if sum(sizes.values()) > limit:
                manifest.remove(self._build_path(key, "ready"))
                remove_tree(self._build_path(key))
                del sizes[key]

    def _build_path(self, *names: str) -> str:
        return os.path.join(self._own, "builds", *names)


def _not_rebuilt(before: Manifest, after: Manifest) -> List[str]:
    """Sent files lose their times, so `make` takes the output of an earlier build for fresh."""
    kept = {name for name in before if name in after and before[name][:3] == after[name][:3]}
    sources = {os.path.splitext(name)[0] for name in kept if not name.endswith(".o")}
    old = sorted(name for name in kept if name.endswith(".o") and name[:-2] in sources)
    has_rules = any(os.path.basename(name).lower() in _RULE_FILES for name in kept)
    if not (old or (has_rules and kept == after.keys())):
        return []
    problem = f"it did not remake {old[0]}" if old else "it made no file in its folder"
    return [
        f"build: {problem}, so an old program may be measured; send no built files, or clean first"
    ]


def _write(made: Made) -> Made:
    write_whole(made.record, json.dumps(made._asdict()))
    return made


def _read(record: str) -> Optional[Made]:
    """None if it is not there, or is damaged."""
    try:
        made = Made(**read_record(record))
        return made._replace(files={name: Entry(*each) for name, each in made.files.items()})
    except (TypeError, AttributeError):
        return None
