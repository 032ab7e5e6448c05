"""Adds the staged rows of one benchmark to a store. Call it inside a transaction."""

import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from harness.config.benchmark import Benchmark
from harness.importing import checks
from harness.importing.overlap import Overlap, find_overlap
from harness.importing.request import Outcome
from harness.importing.staging import Part, Staged
from harness.importing.values import METRICS
from harness.space import Configuration
from harness.store import rows
from harness.store.database import Store
from harness.store.definitions import IMPORTED, Definition, read_definitions, write_definition
from harness.store.view import View

_SUPERSEDED = "superseded"
"""A fingerprint and a digest that nothing current ever has."""
_MOST_LEVELS = 100


class Merge:
    def __init__(self, store: Store, name: str, part: Part, planned: Benchmark | None) -> None:
        self._store, self._name, self._part = store, name, part
        stored = read_definitions(store).get(name)
        known = stored or (planned.definition if planned else None)
        is_planned = planned and known and known.digest in (IMPORTED, planned.workload.digest)
        self._workload = planned.workload if planned and is_planned else None
        columns = checks.spelled_as(part.layout.options, known.options if known else ())
        self._metrics = checks.spelled_as(part.layout.metrics, known.metrics if known else ())
        former = _former_options(part, columns) - set(known.options if known else ())
        options = [column for column in columns if column not in former]
        self._definition = known or Definition(name, IMPORTED, {each: [] for each in options}, [])
        checks.check_columns(self._definition, options, self._metrics)
        self._view = View(store, self._definition)
        self._levels = []
        for setting in part.settings:
            levels = dict(zip(columns, setting.levels, strict=True))
            kept = [*self._definition.options, *(each for each in columns if levels[each])]
            self._levels.append({option: levels[option] for option in kept})

    def run(self, provenance: Mapping[str, Any]) -> Outcome:
        part, stored = self._part, self._stored_configurations()
        overlap = find_overlap(self._store, self._name, part, self._levels, stored)
        groups: Counter[int] = Counter()
        settings: dict[int, None] = {}
        for group, setting, _ in self._new(overlap):
            groups[group] += 1
            settings[setting] = None
        current = [setting for setting in settings if part.settings[setting].is_current]
        checks.check_machines(
            (part.groups[group] for group in groups if part.groups[group].is_current),
            (
                (each.machine, each.specs)
                for each in self._view.contexts.values()
                if each.is_current
            ),
        )
        was_compared = checks.check_workloads(
            self._definition,
            ((self._configuration(each), part.settings[each].workload) for each in current),
            ((self._view.configurations.get(key), each[1]) for key, each in stored.items()),
            self._workload,
        )
        if groups:
            with self._store.transaction() as connection:
                origin = rows.origin_id(connection, f"import/{secrets.token_hex(8)}")
                contexts = {
                    each: self._context(connection, origin, each, provenance) for each in groups
                }
                ids = {each: self._configuration_id(connection, each) for each in settings}
                rows.add_trials(connection, self._trials(overlap, origin, contexts, ids))
            write_definition(self._store, self._widened(current))
        return Outcome(
            benchmark=self._name,
            added=groups.total(),
            already_stored=part.count - groups.total(),
            not_current=sum(n for each, n in groups.items() if not part.groups[each].is_current),
            machines=list(dict.fromkeys(group.machine for group in part.groups)),
            options=list(self._definition.options),
            metrics=self._metrics,
            warnings=list(self._warnings(overlap, current, was_compared)),
        )

    def _new(self, overlap: Overlap) -> Iterator[Staged]:
        return compress(self._part, overlap.is_new.tobytes())

    def _configuration(self, setting: int) -> Configuration:
        return tuple(self._levels[setting][option] for option in self._definition.options)

    def _stored_configurations(self) -> dict[int, tuple[dict[str, str], str]]:
        sql = "SELECT id, levels, fingerprint FROM configurations WHERE benchmark = ?"
        current, options = self._view.configurations, self._definition.options
        return {
            key: (
                dict(zip(options, current[key], strict=True))
                if key in current
                else json.loads(old),
                fingerprint,
            )
            for key, old, fingerprint in self._store.query(sql, [self._name])
        }

    def _context(
        self, connection: sqlite3.Connection, origin: int, index: int, provenance: Mapping[str, Any]
    ) -> int:
        group = self._part.groups[index]
        return rows.context_id(
            connection,
            f"import/{origin}/{index}",
            benchmark=self._name,
            machine=group.machine,
            specs=group.specs,
            provenance=provenance,
            fingerprint="" if group.is_current else _SUPERSEDED,
        )

    def _configuration_id(self, connection: sqlite3.Connection, index: int) -> int:
        setting, digest = self._part.settings[index], self._definition.digest
        key = rows.configuration_id(
            connection, self._name, setting.workload, self._levels[index], _SUPERSEDED
        )
        if setting.is_current and key not in self._view.configurations:
            connection.execute(
                "UPDATE configurations SET resolved_for = ?, current_levels = ? WHERE id = ?",
                [digest, json.dumps(self._configuration(index)), key],
            )
        return key

    def _trials(
        self, overlap: Overlap, origin: int, contexts: dict[int, int], ids: dict[int, int]
    ) -> Iterator[Any]:
        """Rows without a repeat are numbered on from the stored ones."""
        machines = [group.machine for group in self._part.groups]
        last: dict[str, Counter[int]] = {machine: Counter() for machine in machines}
        for machine, configuration, repeat in self._store.query(
            "SELECT machine, configuration, max(repeat) FROM contexts c JOIN trials t "
            "ON t.context = c.id WHERE benchmark = ? GROUP BY machine, configuration",
            [self._name],
        ):
            last.setdefault(machine, Counter())[configuration] = repeat
        spelling = dict(zip(self._part.layout.metrics, self._metrics, strict=True))
        is_respelled = list(spelling) != self._metrics

        def trials() -> Iterator[Any]:
            for position, (group, setting, values) in enumerate(self._new(overlap)):
                if values[0] is None:
                    repeats = last[machines[group]]
                    values[0] = repeats[ids[setting]] = repeats.get(ids[setting], 0) + 1
                if is_respelled:
                    found = json.loads(values[METRICS]).items()
                    values[METRICS] = json.dumps({spelling[name]: value for name, value in found})
                yield origin, position, contexts[group], ids[setting], *values, False

        return trials()

    def _widened(self, current: list[int]) -> Definition:
        old = self._definition
        options = {
            name: list(dict.fromkeys([*levels, *(self._levels[each][name] for each in current)]))
            for name, levels in old.options.items()
        }
        metrics = list(dict.fromkeys([*old.metrics, *self._metrics]))
        return replace(old, options=old.options if old.space else options, metrics=metrics)

    def _warnings(self, overlap: Overlap, current: list[int], was_compared: bool) -> Iterator[str]:
        if overlap.chance_matches:
            yield (
                f"{overlap.chance_matches:,} of the added rows equal stored trials. They count as "
                "new measurements, since the rest of the file differs from every earlier import"
            )
        if not was_compared:
            yield (
                "the file shares no configuration with the stored trials, so nothing shows that "
                "they ran the same workload; with an inventory as --store, that is checked"
            )
        late = [name for name in self._metrics if name not in self._definition.metrics]
        if late and not overlap.is_new.all():
            yield (
                f"the trials that were already stored do not gain {', '.join(late)}; "
                "for that, import the file into a new store or under another name"
            )
        machines = [context.machine for context in self._view.contexts.values()]
        machines += [group.machine for group in self._part.groups]
        if current and (alike := checks.lookalikes(machines)):
            yield (
                f"{' and '.join(alike)} count as different machines; "
                "if they are one, import into a new store with --rename OLD=NEW"
            )
        doubtful, most_levels = [], min(max(20, self._part.count * 0.9), _MOST_LEVELS)
        for name, known in self._definition.options.items():
            levels = {self._levels[each][name] for each in current}
            if self._definition.space and (unknown := sorted(levels.difference(known))):
                yield (
                    f"{name} has levels outside the benchmark's space: {', '.join(unknown[:5])}; "
                    f"its own are {', '.join(known[:10])}"
                )
            elif len(levels) > most_levels and len(self._part.groups) > 1:
                doubtful.append(name)
            elif levels - set(known) and (alike := checks.lookalikes([*known, *sorted(levels)])):
                yield f"{' and '.join(alike)} count as different levels of {name}, as typed"
        if doubtful:
            yield (
                "taken as options, but with more levels than an option usually has: "
                f"{', '.join(doubtful)}. If they are none, name the right columns with --options "
                "or --metrics, and import under another name"
            )


def _former_options(part: Part, columns: list[str]) -> set[str]:
    """`export --all` has columns for dropped options, which only superseded rows fill."""
    filled: dict[bool, set[str]] = {True: set(), False: set()}
    for setting in part.settings:
        filled[setting.is_current].update(compress(columns, setting.levels))
    has_current = any(setting.is_current for setting in part.settings)
    return filled[False] - filled[True] if has_current else set()
