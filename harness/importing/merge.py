"""Adds the staged rows of one benchmark to a store. Call it inside a transaction."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from harness.benchmark.space import Configuration
from harness.config.benchmark import Benchmark
from harness.importing import checks
from harness.importing.overlap import Overlap, find_overlap
from harness.importing.request import ImportOutcome, ImportRequest
from harness.importing.roles import goal, oldest_first, with_roles
from harness.importing.staging import Staged, StagedRows
from harness.importing.values import METRICS, REPEAT
from harness.store import rows
from harness.store.configurations import as_stored, keep_assumed, mark_of, set_current_levels
from harness.store.database import Store
from harness.store.definitions import (
    IMPORTED,
    Definition,
    read_definitions,
    write_definition,
)
from harness.store.standings import read_standing
from harness.store.view import View
from harness.version import VERSION

_SUPERSEDED = "superseded"
"""A fingerprint and a digest that nothing current ever has."""
_MOST_LEVELS = 100


class Merge:
    def __init__(
        self,
        store: Store,
        name: str,
        part: StagedRows,
        planned: Benchmark | None,
        request: ImportRequest,
    ) -> None:
        self._store, self._name, self._part, self._request = store, name, part, request
        self._stored = read_definitions(store).get(name)
        known = self._stored or (planned.definition if planned else None)
        is_planned = planned and known and known.digest in (IMPORTED, planned.workload.digest)
        self._workload = planned.workload if planned and is_planned else None
        columns = checks.spelled_as(part.options, known.options if known else ())
        self._metrics = checks.spelled_as(part.layout.metrics, known.metrics if known else ())
        former = _former_options(part, columns) - set(known.options if known else ())
        options = [column for column in columns if column not in former]
        self._definition = known or Definition(name, IMPORTED, {each: [] for each in options}, [])
        if known and not known.space and part.tool and part.tool.is_suite:
            options = self._join_parameters(options)
        checks.check_columns(self._definition, options, self._metrics)
        self._definition, self._notes = with_roles(self._definition, request, part, not known)
        self._view = View(store, self._definition)
        self._assumed = self._view
        """Under the definition that rows without a fingerprint are taken to have run."""
        if planned and planned.space.options.keys() == self._definition.options.keys():
            planned = replace(planned, workload=as_stored(store, name, planned.workload))
            self._assumed = View(store, planned.definition, workload=planned.workload)
        self._mark = mark_of(self._assumed.definition)
        self._levels = []
        for setting in part.settings:
            levels = dict(zip(columns, setting.levels, strict=True))
            kept = [*self._definition.options, *(each for each in columns if levels[each])]
            self._levels.append({option: levels.get(option, "") for option in kept})

    def _join_parameters(self, options: list[str]) -> list[str]:
        """A suite gains and loses benchmarks. A parameter is empty for those that lack it."""
        old, view = self._definition, View(self._store, self._definition)
        origins = [context.provenance for context in view.contexts.values()]
        if not all(origin.get("is_suite") for origin in origins):
            return options
        labels = {*self._request.labels, *(n for each in origins for n in each.get("labels", ()))}
        if added := [name for name in options if name not in {*old.options, *labels}]:
            for key, levels in view.configurations.items():
                set_current_levels(self._store, key, old.digest, levels + ("",) * len(added))
            self._definition = replace(old, options=old.options | {name: [""] for name in added})
        return list(dict.fromkeys([*options, *(n for n in old.options if n not in labels)]))

    def _provenance(self) -> dict[str, Any]:
        tool = self._part.tool
        facts = {
            "imported": self._request.file.name,
            "version": VERSION,
            "labels": self._request.labels,
            "command": tool and tool.command,
            "is_suite": tool and tool.is_suite,
        }
        return {name: fact for name, fact in facts.items() if fact}

    def run(self) -> ImportOutcome:
        part, view, provenance = self._part, self._view, self._provenance()
        overlap = find_overlap(view, part, self._levels, list(self._request.labels))
        groups: Counter[int] = Counter()
        settings: dict[int, None] = {}
        for group, setting, _ in self._new(overlap):
            groups[group] += 1
            settings[setting] = None
        current = [setting for setting in settings if part.settings[setting].is_current]
        checks.check_machines(
            (part.groups[group] for group in groups if part.groups[group].is_current),
            ((each.machine, each.specs) for each in view.contexts.values() if each.is_current),
        )
        was_compared = checks.check_workloads(
            self._definition,
            ((self._configuration(each), part.settings[each].workload) for each in current),
            ((view.configurations.get(key), each) for key, each in view.fingerprints.items()),
            self._workload,
        )
        self._notes += checks.check_command(view, provenance, part.groups, self._levels)
        if groups:
            origin = rows.origin_id(self._store, f"import/{secrets.token_hex(8)}")
            contexts = {each: self._context(origin, each, provenance) for each in groups}
            ids = {each: self._configuration_id(each) for each in settings}
            trials = self._trials(overlap, origin, contexts, ids, self._assumed.last_repeats())
            rows.add_trials(self._store, trials)
            keep_assumed(self._store, self._assumed.definition, self._mark)
        definition = self._widened(current) if groups else self._definition
        if definition != self._stored:
            write_definition(self._store, definition)
        return ImportOutcome(
            benchmark=self._name,
            added=groups.total(),
            already_stored=part.count - groups.total(),
            not_current=sum(n for each, n in groups.items() if not part.groups[each].is_current),
            machines=list(dict.fromkeys(group.machine for group in part.groups)),
            options=list(self._definition.options),
            metrics=self._metrics,
            warnings=[*part.notes(), *self._notes, *self._warnings(overlap, current, was_compared)],
            conditions=definition.conditions,
            objective=goal(definition.objective),
        )

    def _new(self, overlap: Overlap) -> Iterator[Staged]:
        return compress(self._part, overlap.is_new.tobytes())

    def _configuration(self, setting: int) -> Configuration:
        return tuple(self._levels[setting][option] for option in self._definition.options)

    def _context(self, origin: int, index: int, provenance: Mapping[str, Any]) -> int:
        group = self._part.groups[index]
        return rows.context_id(
            self._store,
            f"import/{origin}/{index}",
            benchmark=self._name,
            machine=group.machine,
            specs=group.specs,
            provenance=provenance,
            fingerprint="" if group.is_current else _SUPERSEDED,
            pass_number=read_standing(self._store, self._name, group.machine).pass_number,
        )

    def _configuration_id(self, index: int) -> int:
        setting, digest = self._part.settings[index], self._definition.digest
        work = setting.workload or self._mark
        key = rows.configuration_id(self._store, self._name, work, self._levels[index], _SUPERSEDED)
        if setting.is_current and key not in self._view.configurations:
            set_current_levels(self._store, key, digest, self._configuration(index))
        return key

    def _trials(
        self,
        overlap: Overlap,
        origin: int,
        contexts: dict[int, int],
        ids: dict[int, int],
        last_repeats: dict[tuple[str, Configuration], int],
    ) -> Iterator[rows.Trial]:
        """Rows without a repeat are numbered on from the stored ones."""
        spelling = dict(zip(self._part.layout.metrics, self._metrics, strict=True))
        is_respelled = list(spelling) != self._metrics
        options = self._assumed.definition.options
        levels = {each: tuple(self._levels[each][name] for name in options) for each in ids}
        for position, (group, setting, values) in enumerate(self._new(overlap)):
            if values[REPEAT] is None:
                slot = self._part.groups[group].machine, levels[setting]
                values[REPEAT] = last_repeats[slot] = last_repeats.get(slot, 0) + 1
            if is_respelled:
                found = json.loads(values[METRICS]).items()
                values[METRICS] = json.dumps({spelling[name]: value for name, value in found})
            yield rows.Trial(origin, position, contexts[group], ids[setting], *values)

    def _widened(self, current: list[int]) -> Definition:
        old = self._definition
        options = {
            name: list(dict.fromkeys([*levels, *(self._levels[each][name] for each in current)]))
            for name, levels in old.options.items()
        }
        if "revision" in options:
            known, listed = old.options["revision"], self._part.layout.declared.revisions
            options["revision"] = known + oldest_first(options["revision"][len(known) :], listed)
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


def _former_options(part: StagedRows, columns: list[str]) -> set[str]:
    """`export --all` has columns for dropped options, which only superseded rows fill."""
    filled: dict[bool, set[str]] = {True: set(), False: set()}
    for setting in part.settings:
        filled[setting.is_current].update(compress(columns, setting.levels))
    has_current = any(setting.is_current for setting in part.settings)
    return filled[False] - filled[True] if has_current else set()
