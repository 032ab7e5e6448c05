"""Which stored configurations are current under a workload, and what their levels are there.

A measured one has the fingerprint of its work. An imported one without it is assumed to have run
the benchmark as defined at its import, and has that definition's mark instead. If no inventory had
defined the benchmark, the mark is empty, and stands for the first definition with its options.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import cache

from harness.benchmark.space import Configuration
from harness.benchmark.workload import Workload
from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision
from harness.store.definitions import Definition, decode_definition, read_definitions

_ASSUMED = "assumed/"
_BY_LEVEL = ("options", "inputs", "revisions")
"""The parts of a workload whose changes bear only on some levels."""


def as_stored(store: Store, benchmark: str, workload: Workload) -> Workload:
    """The places of a folder's files count once they differ from those that the store saw first."""
    first = read_decision(store, _layout_key(benchmark, workload))
    is_moved = workload.has_folders and first not in (None, workload.layout)
    return replace(workload, is_rearranged=True) if is_moved else workload


def note_layout(store: Store, benchmark: str, workload: Workload) -> None:
    if workload.has_folders and not workload.is_rearranged:
        _write_once(store, _layout_key(benchmark, workload), workload.layout)


def _layout_key(benchmark: str, workload: Workload) -> list[str]:
    return ["layout", benchmark, workload.parts["files"]]


def _write_once(store: Store, key: object, value: object) -> None:
    if read_decision(store, key) is None:
        write_decision(store, key, value)


def mark_of(definition: Definition) -> str:
    return _ASSUMED + definition.digest if definition.space else ""


def known_fingerprint(stored: str) -> str:
    """Empty if the workload is only assumed."""
    return "" if stored.startswith(_ASSUMED) else stored


def keep_assumed(store: Store, definition: Definition, mark: str) -> None:
    """Remember what the mark stands for, since the store holds only the latest definition."""
    sql = "SELECT 1 FROM configurations WHERE benchmark = ? AND fingerprint = ? LIMIT 1"
    if definition.space and store.query(sql, [definition.name, mark]):
        key = ["assumed", definition.name, mark, sorted(definition.options)]
        _write_once(store, key, asdict(definition))


def recognise_configurations(
    store: Store, benchmark: str, workload: Workload
) -> dict[int, Configuration | None]:
    """What the configurations stored under other definitions are under this one, by id."""

    @cache
    def changed_since(mark: str) -> set[tuple[str, str]] | None:
        kept = read_decision(store, ["assumed", benchmark, mark, sorted(workload.space.options)])
        then = decode_definition(**kept) if kept else read_definitions(store)[benchmark]
        if not then.space or then.options.keys() != workload.space.options.keys():
            return set()
        is_same = _shared_parts(then.parts) == _shared_parts(workload.parts)
        return set(_changed_levels(then, workload)) if is_same else None

    def recognise(levels: dict[str, str], stored: str) -> Configuration | None:
        if known_fingerprint(stored):
            return workload.recognise(levels, stored)
        changed, options = changed_since(stored), workload.space.options
        if changed is None or levels.keys() != options.keys() or changed & levels.items():
            return None
        return tuple(levels[name] for name in options)

    rows = store.query(
        "SELECT id, fingerprint, levels FROM configurations "
        "WHERE resolved_for != ?2 AND +benchmark = ?1",
        [benchmark, workload.digest],
    )
    return {key: recognise(json.loads(levels), stored) for key, stored, levels in rows}


def _shared_parts(parts: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in parts.items() if name not in _BY_LEVEL}


def _changed_levels(then: Definition, now: Workload) -> Iterator[tuple[str, str]]:
    """Those that both have, but that stand for other words, or for another input or commit."""
    for name, contents in now.contents.items():
        for level, content in contents.items():
            if not content.digest.startswith(then.files.get(f"{name} {level}", "")):
                yield name, level
    if then.recipe:
        for name, levels in then.options.items():
            old = then.recipe.vocabulary.get(name) or {level: [level] for level in levels}
            new = now.vocabulary.get(name) or {level: [level] for level in old}
            yield from ((name, level) for level in old.keys() & new if old[level] != new[level])


def resolve_configurations(store: Store, benchmark: str, workload: Workload) -> None:
    with store.transaction():
        for key, found in recognise_configurations(store, benchmark, workload).items():
            set_current_levels(store, key, workload.digest, found)


def set_current_levels(store: Store, key: int, digest: str, levels: Configuration | None) -> None:
    """What a stored configuration is under the definition with that digest, if anything."""
    store.query(
        "UPDATE configurations SET resolved_for = ?, current_levels = ? WHERE id = ?",
        [digest, None if levels is None else json.dumps(levels), key],
    )
