"""Keeps one folder as `setup` or a build left it, whatever trials do there."""

import fnmatch
import os
import re
import stat
from typing import Dict, List, NamedTuple, Sequence, Set

from agent import manifest
from agent.manifest import Manifest
from agent.watch import Watch


class Layer(NamedTuple):
    """Files that the folder has for some trials: an input, or what warm-ups left."""

    files: Manifest
    spare: str
    """Where they are in the meantime."""


class Workspace:
    def __init__(self, folder: str, made: Layer, keep: Sequence[str]) -> None:
        """What `keep` names is left as it is. The first `put_back` looks at everything else."""
        self._folder, self._spare = folder, made.spare
        patterns = [fnmatch.translate(each + end) for each in keep for end in ("", "/*")]
        self._kept = re.compile("|".join(patterns)) if keep else None
        self.files = {name: entry for name, entry in made.files.items() if not self._is_kept(name)}
        """With those of the layers."""
        self._layers: List[Layer] = []
        self._stamps: Dict[str, manifest.Stamp] = {}
        self._due = {"", *self.files}
        """Names to look at, whatever the watch says."""
        self._watch = Watch(folder)

    def show(self, layers: List[Layer]) -> None:
        """Take other layers away. The next `put_back` brings these."""
        shown = {id(layer) for layer in self._layers}
        for layer in self._layers:
            if not any(layer is each for each in layers):
                self.park(layer)
                for name in layer.files:
                    self.files.pop(name, None)
                    self._stamps.pop(name, None)
                self._watch.drop(layer.files)
                self._due.update(map(os.path.dirname, layer.files))
        for layer in layers:
            if id(layer) not in shown:
                self.files.update(layer.files)
                self._due.update(layer.files)
        self._layers = layers

    def park(self, layer: Layer) -> None:
        """Move those of its files aside that no trial has touched."""
        now = manifest.stamps(self._folder, layer.files)
        intact = (name for name in now if now[name] == self._stamps.get(name, now[name]))
        manifest.park(self._folder, {name: layer.files[name] for name in intact}, layer.spare)
        self._due.update(layer.files)

    def adopt(self, layer: Layer) -> None:
        """Count as a layer the files that are in the folder already."""
        self.show([*self._layers, layer])

    def changed(self) -> List[str]:
        """The files that are not as `put_back` left them."""
        return self._changed(self._suspects())

    def added(self) -> List[str]:
        """The new files and folders, without what those folders hold."""
        return self._added(self._suspects())

    def new_files(self) -> Manifest:
        """All that is new, and not kept anyway."""
        found: Manifest = {}
        for top in self.added():
            found.update(manifest.walk_from(self._folder, top))
        return {name: entry for name, entry in found.items() if not self._is_kept(name)}

    def discard_added(self) -> None:
        for name in self.added():
            self._discard(name)

    def put_back(self) -> List[str]:
        """Returns the files that cannot be put back, since they have no copy."""
        names = self._suspects()
        for name in self._changed(names):
            if self.files[name].source:
                manifest.discard(self._folder, name)
            elif self._is_folder(name):
                self._restore_mode(name)
        for name in self._added(names):
            self._discard(name)
        stale = {name for name in names if name and not self._is_unchanged(name)}
        made = stale.difference(*(layer.files for layer in self._layers))
        lost = self._restore(made, Layer(self.files, self._spare))
        for layer in self._layers:
            lost += self._restore({name for name in stale if name in layer.files}, layer)
        self._stamps.update(manifest.stamps(self._folder, stale))
        folders = {name for name in names if self._is_folder(name)}
        self._watch.add(names - folders, folders)
        self._due = set(lost)
        return lost

    def close(self) -> None:
        self._watch.close()

    def _restore_mode(self, name: str) -> None:
        path, then = f"{self._folder}/{name}", self._stamps[name]
        now = manifest.stamp(path)
        if now and now[1:] == then[1:]:
            os.chmod(path, stat.S_IMODE(then[0]))

    def _restore(self, names: Set[str], layer: Layer) -> List[str]:
        files = {name: layer.files[name] for name in names}
        lost = manifest.restore(self._folder, files, layer.spare)
        layer.files.update(files)
        return lost

    def _suspects(self) -> Set[str]:
        names = {n for n in self._due | self._watch.suspects() if not n or n in self.files}
        # A folder that was moved takes its files along, and they do not notice.
        moved = self._changed({name for name in names if name and self._is_folder(name)})
        inside = tuple(name + "/" for name in moved)
        return names.union(n for n in self.files if n.startswith(inside)) if inside else names

    def _changed(self, names: Set[str]) -> List[str]:
        return sorted(n for n in names if n in self._stamps and not self._is_unchanged(n))

    def _is_unchanged(self, name: str) -> bool:
        stamp = self._stamps.get(name)
        return stamp is not None and stamp == manifest.stamp(f"{self._folder}/{name}")

    def _added(self, names: Set[str]) -> List[str]:
        added = manifest.added(self._folder, filter(self._is_folder, names), self.files.keys())
        return [name for name in added if not self._is_kept(name)]

    def _is_folder(self, name: str) -> bool:
        return not name or stat.S_ISDIR(self.files[name].mode)

    def _is_kept(self, name: str) -> bool:
        return bool(self._kept and self._kept.match(name))

    def _discard(self, top: str) -> None:
        """Without what is kept, and the folders on the way there."""
        inner = [name for name, _ in manifest.walk_from(self._folder, top)] if self._kept else []
        kept = set(filter(self._is_kept, inner))
        for name in set(inner) - kept - manifest.parents(kept) if kept else [top]:
            manifest.discard(self._folder, name)
