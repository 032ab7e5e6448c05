"""The folders in which one benchmark's trials run: one for `setup`, and one for each build.

Programs note the path that they were made under, so each folder is moved to one path for its turn.

BENCHMARK/                        the folder whose turn it is
BENCHMARK.own/turn                where that folder belongs
BENCHMARK.own/work/               the files, and what `setup` made
BENCHMARK.own/ready               what that folder must hold; it is written last
BENCHMARK.own/copies/             untouched copies of what `setup` made
BENCHMARK.own/builds/KEY/         `work`, `ready` and `copies`, likewise, for one build
BENCHMARK.own/spare/              inputs and large files that no folder has just now
BENCHMARK.own/warm/               what each configuration's warm-ups left
"""

import contextlib
import json
import os
import stat
import time
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Set

from agent import manifest, processes, trees
from agent.layout import list_folder, read_record, read_text, remove_tree, slug, write_whole
from agent.manifest import Entry, Manifest
from agent.names import Wiped
from agent.records import PlannedBenchmark, PlannedBuild, PlannedConfiguration
from agent.steps import StepFailed, Steps
from agent.workspace import Layer, Workspace

_LEAST_TIMEOUT_S = 3600


class Made(NamedTuple):
    """A folder as `setup` or a build left it."""

    record: str
    files: Manifest
    warnings: List[str]
    seconds: Optional[float] = None
    failure: Optional[List[object]] = None
    size: int = 0
    key: object = None


class _Opened(NamedTuple):
    made: Made
    workspace: Workspace
    shared: Manifest


class InputLost(Exception):
    """No further trial can do the benchmark's work."""


class Folders:
    def __init__(self, benchmark: PlannedBenchmark, folder: str, root: str, steps: Steps) -> None:
        self._benchmark, self._root, self._steps = benchmark, root, steps
        self._folder, self._own = folder, folder + ".own"
        self.path = os.path.expanduser(benchmark.folder or folder)
        """Where the steps run."""
        self._spare, self._turn, self._warm = (
            os.path.join(self._own, name) for name in ("spare", "turn", "warm")
        )
        self._limit_s = max(_LEAST_TIMEOUT_S, benchmark.timeout_s)
        self.base = Made(os.path.join(self._own, "ready"), {}, [])
        self._active: Optional[_Opened] = None
        self._opened: Dict[str, _Opened] = {}
        """By their records."""
        self._inputs: Dict[int, Layer] = {}
        self._warmed: Dict[int, Layer] = {}
        """By configuration."""
        self._warm_bytes = 0
        self._sizes: Dict[str, int] = {}
        """Of the builds that are kept, the one used longest ago first."""
        self._tried: Set[str] = set()

    def set_up(self, env: Dict[str, str], version: Optional[str]) -> None:
        """Make the first folder, unless it is ready. Raises StepFailed."""
        self.close()
        # A power cut can empty files that were never synced, so a new boot sets up again.
        key = [self._benchmark.setup_key, version, processes.boot_id(), self._folder]
        record = self.base.record
        found = _read(record)
        if not found or found.key != key:
            remove_tree(self._own)
            remove_tree(self._folder)
            self._bring(record)
            sent = manifest.of_sent(
                self._benchmark.files, self._root, manifest.now_ns(self._folder)
            )
            manifest.restore(self._folder, sent, self._spare)
            made = self._make("setup", self._benchmark.setup, env, Made(record, sent, []))
            found = _write(made._replace(key=key))
        self.base = found
        records = (_read(self._build_path(key, "ready")) for key in list_folder(self._build_path()))
        self._sizes = {str(made.key): made.size for made in records if made}

    def enter_base(self) -> str:
        """The path of the folder that `setup` made. The last trial's output there stays."""
        if not self._active or self._active.made.record != self.base.record:
            self._put_back(self._open(self.base), [])
        return self._folder

    def enter(
        self, index: int, configuration: PlannedConfiguration, env: Dict[str, str], is_retry: bool
    ) -> Made:
        """Make the folder ready for a trial. Raises the StepFailed of its build, or InputLost."""
        if self._benchmark.folder:
            return self.base
        build = None if configuration.build is None else self._benchmark.builds[configuration.build]
        opened = self._open(self._built(build, env, is_retry) if build else self.base)
        layers = [] if configuration.input is None else [self._input(configuration.input)]
        self._put_back(opened, layers + ([self._warmed[index]] if index in self._warmed else []))
        return opened.made

    def is_warm(self, index: int) -> bool:
        return index in self._warmed

    def has_spoiled_inputs(self) -> bool:
        """Whether an input has changed since `enter`, or a folder that was sent has a new file."""
        if not self._active:
            return False
        workspace = self._active.workspace
        sent = manifest.parents(file.name for file in self._benchmark.files)
        added = (name for name in workspace.added() if not name.endswith("__pycache__"))
        return bool(workspace.changed()) or any(
            os.path.dirname(name) in sent or name.startswith("input/") for name in added
        )

    def keep_warm(self, index: int, with_new_files: bool) -> None:
        """The new files are there for each trial of this configuration, and of no other."""
        place = os.path.join(self._warm, str(index))
        layer = Layer({}, os.path.join(place, "spare"))
        if self._active and with_new_files:
            found = self._active.workspace.new_files()
            if self._warm_bytes > self._room() // 4:
                self._forget_warm()
            self._warm_bytes += 2 * sum(entry.size for entry in found.values())
            if found:
                layer.files.update(manifest.keep(self._folder, found, {}, place + "/copies"))
                self._active.workspace.adopt(layer)
        self._warmed[index] = layer

    def remove_new(self, names: Iterable[str]) -> None:
        """Those of the files that are no inputs, and that no link has led out of the folder."""
        known = (self._active.made.files, self._active.workspace.files) if self._active else ()
        for parent, name in map(os.path.split, names):
            path = os.path.join(os.path.realpath(os.path.join(self._folder, parent)), name)
            inner = os.path.relpath(path, os.path.realpath(self._folder))
            if not inner.startswith("../") and not any(inner in files for files in known):
                with contextlib.suppress(OSError):
                    os.unlink(path)

    def check_intact(self) -> None:
        if not os.path.exists(self.base.record) or not os.path.isdir(self._folder):
            raise Wiped

    def close(self) -> None:
        """The next plan may start with another build or input."""
        self._leave()
        self._forget_warm()
        for opened in self._opened.values():
            opened.workspace.close()
        self._opened = {}

    def _open(self, made: Made) -> _Opened:
        """Give the folder its turn."""
        if self._active and self._active.made.record == made.record:
            return self._active
        self._leave()
        self._bring(made.record)
        if made.record not in self._opened:
            files = made.files
            if self._benchmark.inputs:
                files = {n: each for n, each in files.items() if n.partition("/")[0] != "input"}
            # What `keep` names lasts only while the workload is the same.
            note, use = made.record + ".used", self._benchmark.context.provenance["definition"]
            if self._benchmark.keep and read_text(note) != slug(use):
                fresh = Workspace(self._folder, Layer(files, self._spare), [])
                with contextlib.closing(fresh):
                    self._put_back(_Opened(made, fresh, {}), [])
            write_whole(note, slug(use))
            workspace = Workspace(self._folder, Layer(files, self._spare), self._benchmark.keep)
            self._opened[made.record] = _Opened(made, workspace, self._shared(workspace.files))
        self._active = self._opened[made.record]
        return self._active

    def _shared(self, files: Manifest) -> Manifest:
        """The large files from `setup`, which move from build to build."""
        large = (name for name in files if files[name].size >= manifest.LARGE_BYTES)
        return {name: files[name] for name in large if self.base.files.get(name) == files[name]}

    def _bring(self, record: str) -> None:
        home, last = os.path.join(os.path.dirname(record), "work"), read_text(self._turn)
        if os.path.isdir(self._folder):
            if last == home:
                return
            if not os.path.isdir(os.path.dirname(last)):
                remove_tree(self._folder)
            else:
                os.rename(self._folder, last)
        os.makedirs(home, exist_ok=True)
        write_whole(self._turn, home)
        os.rename(home, self._folder)

    def _leave(self) -> None:
        if self._active:
            workspace, shared = self._active[1:]
            workspace.show([])
            if self._benchmark.builds:
                workspace.discard_added()
                workspace.park(Layer(shared, self._spare))
        self._active = None

    def _put_back(self, opened: _Opened, layers: List[Layer]) -> None:
        opened.workspace.show(layers)
        with self._copies_at_hand():
            self._check_nothing_is_lost(opened.workspace.put_back())

    @contextlib.contextmanager
    def _copies_at_hand(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            manifest.remove(self.base.record)
            raise

    def _check_nothing_is_lost(self, lost: List[str]) -> None:
        if lost:
            manifest.remove(self.base.record)
            raise InputLost(
                f"{lost[0]} was changed, and there was no room for a copy to put back; "
                "set 'scratch:' to a larger disk, or name it in 'keep:' if the change may last"
            )

    def _input(self, index: int) -> Layer:
        if index not in self._inputs:
            files = manifest.of_sent(self._benchmark.inputs[index].files, self._root)
            files.update(dict.fromkeys(manifest.parents(files), Entry(stat.S_IFDIR)))
            self._inputs[index] = Layer(files, self._spare)
        return self._inputs[index]

    def _forget_warm(self) -> None:
        """Each configuration warms up again before its next trial."""
        remove_tree(self._warm)
        self._warmed, self._warm_bytes = {}, 0

    def _built(self, build: PlannedBuild, env: Dict[str, str], is_retry: bool) -> Made:
        record = self._build_path(build.key, "ready")
        made = self._opened[record].made if record in self._opened else _read(record)
        if not made or (made.failure and is_retry and build.key not in self._tried):
            self._tried.add(build.key)
            self._free_large_files()
            self._make_room()
            made = _write(self._build(build, env))
        self._sizes.pop(build.key, None)
        self._sizes[build.key] = made.size
        if made.failure:
            raise StepFailed(*made.failure)  # type: ignore[arg-type]
        return made

    def _free_large_files(self) -> None:
        """So that a build can take them, wherever they are."""
        self._leave()
        shared = self._shared(self.base.files)
        if shared:
            self._bring(self.base.record)
            manifest.park(self._folder, shared, self._spare)

    def _build(self, build: PlannedBuild, env: Dict[str, str]) -> Made:
        folder, record = self._folder, self._build_path(build.key, "ready")
        remove_tree(self._build_path(build.key))
        # A build that was cut off may still have its turn.
        if read_text(self._turn) == self._build_path(build.key, "work"):
            remove_tree(folder)
        self._bring(record)
        # Builds share a path, and that cache tells their files apart by size and whole second.
        if os.path.isabs(env.get("PYTHONPYCACHEPREFIX", "")):
            time.sleep(1.1)
        sent = self._benchmark.files
        tree, files = trees.check_out(build, folder, self._root, self.base.files, sent)
        with self._copies_at_hand():
            self._check_nothing_is_lost(manifest.restore(folder, files, self._spare))
        made = start = Made(record, {**tree, **files}, [], key=build.key)
        try:
            made = self._make("build", build.script, dict(env, **build.env), start)
            trees.check_rebuilt(build, start.files, made.files)
        except StepFailed as failure:
            manifest.park(folder, self._shared(files), self._spare)
            remove_tree(folder)
            return made._replace(files={}, failure=list(failure.args))
        shared = {name for name, entry in made.files.items() if self.base.files.get(name) == entry}
        small = sum(made.files[n].size for n in shared if made.files[n].size < manifest.LARGE_BYTES)
        own = sum(entry.size for name, entry in made.files.items() if name not in shared)
        return made._replace(size=small + 2 * own)

    def _make(self, step: str, script: Optional[str], env: Dict[str, str], made: Made) -> Made:
        self._steps.begin(self._folder, env)
        try:
            ended = self._steps.script(step, script, self._limit_s)
        finally:
            self._steps.end()
        copies = os.path.join(os.path.dirname(made.record), "copies")
        files = manifest.keep(self._folder, dict(manifest.walk(self._folder)), made.files, copies)
        seconds = ended.time_s if ended and step == "build" else None
        return made._replace(files=files, warnings=self._steps.warnings, seconds=seconds)

    def _make_room(self) -> None:
        """Builds may take half of what is free without them, and no more than their limit."""
        sizes = self._sizes
        room = (self._room() + sum(sizes.values())) // 2
        limit = min(self._benchmark.keep_builds_bytes, room) - max(sizes.values(), default=0)
        # The record of a failure takes no room, and spares a second try.
        for key in [key for key, size in sizes.items() if size]:
            if sum(sizes.values()) > limit:
                manifest.remove(self._build_path(key, "ready"))
                remove_tree(self._build_path(key))
                del sizes[key]
                with contextlib.suppress(KeyError):
                    self._opened.pop(self._build_path(key, "ready")).workspace.close()

    def _room(self) -> int:
        disk = os.statvfs(self._own)
        return disk.f_bavail * disk.f_frsize

    def _build_path(self, *names: str) -> str:
        return os.path.join(self._own, "builds", *names)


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
