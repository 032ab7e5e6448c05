"""A benchmark file with an inventory's overrides on top, remembering which said what."""

import os
from pathlib import Path
from typing import Any

from harness.config.document import Document, Place
from harness.config.schema import BenchmarkEntry, BenchmarkKeys
from harness.errors import InputError
from harness.text import closest

BUILT_IN = Path(__file__).parents[2] / "benchmarks"

_MERGED_BY_KEY = ("params", "env", "metrics", "options", "ranges", "switches")


def built_in_names() -> list[str]:
    return sorted(path.parent.name for path in BUILT_IN.glob("*/benchmark.yaml"))


class Layers:
    def __init__(
        self, inventory: Document, place: Place, entry: BenchmarkEntry, store: Path
    ) -> None:
        self._inventory = inventory
        self._place = place
        self._file = Document(self._find(entry.use)) if entry.use else None
        self.base = BenchmarkKeys.model_construct()
        if self._file:
            self.base = self._file.validate(BenchmarkKeys, self._file.data)
        self.entry = entry
        own = [document.path for document in (inventory, self._file) if document]
        own += [store, Path(f"{store}-journal"), store.parent / f".{store.name}.lock"]
        self.own_files = {os.path.realpath(path) for path in own}
        """They change between runs, so a folder sent with them would never stay current."""
        overrides: dict[str, Any] = {
            key: getattr(entry, key) for key in entry.model_fields_set - {"use"}
        }
        for key in _MERGED_BY_KEY:
            overrides[key] = getattr(self.base, key) | getattr(entry, key)
        for name in self.base.switches.keys() & entry.switches.keys():
            given = entry.switches[name].model_dump(exclude_unset=True)
            overrides["switches"][name] = self.base.switches[name].model_copy(update=given)
        self.keys = self.base.model_copy(update=overrides)

    def error(self, place: Place, message: str) -> InputError:
        document, prefix = self._origin(place)
        return document.error((*prefix, *place), message)

    def resolve(self, key: str, path: str) -> Path:
        """A path, taken from the folder of the file that gave it."""
        return self._origin((key,))[0].resolve(path)

    def _origin(self, place: Place) -> tuple[Document, Place]:
        key = str(place[0])
        is_overridden = key in self.entry.model_fields_set
        if key in _MERGED_BY_KEY and place[1:]:
            is_overridden = place[1] in getattr(self.entry, key)
        if self._file is None or is_overridden:
            return self._inventory, self._place
        return self._file, ()

    def _find(self, use: str) -> Path:
        if use in built_in_names():
            return BUILT_IN / use / "benchmark.yaml"
        path = self._inventory.resolve(use)
        if os.path.isdir(path):
            path /= "benchmark.yaml"
        if not os.path.isfile(path):
            fix = "paths start at the inventory's folder"
            if not Path(use).suffix and "/" not in use:
                fix = f"among the built-in ones, {closest(use, built_in_names())}"
            raise self._inventory.error((*self._place, "use"), f"no benchmark file {path}; {fix}")
        return path
