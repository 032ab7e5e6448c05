"""Adds the staged rows of one benchmark to a store, file by file. Use it inside a transaction."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from harness.benchmark.space import Configuration
from harness.config.benchmark import Benchmark
from harness.importing import checks, revisions
from harness.importing.forgetting import is_abandoned, start_anew
from harness.importing.held import Held
from harness.importing.overlap import Fingerprint, Overlap
from harness.importing.request import ImportOutcome, ImportRequest
from harness.importing.roles import goal, with_roles
from harness.importing.staging import Staged, StagedRows
from harness.importing.templates import common_templates
from harness.importing.values import METRICS, REPEAT
from harness.store import rows
from harness.store.configurations import keep_assumed, set_current_levels
from harness.store.database import Store
from harness.store.definitions import IMPORTED, Definition, read_definitions, write_definition
from harness.store.standings import read_standing
from harness.store.view import View
from harness.text import some
from harness.version import VERSION

_SUPERSEDED = "superseded"
"""A fingerprint and a digest that nothing current ever has."""
_MOST_LEVELS = 100


class Merge:
    _part: StagedRows
    _levels: list[dict[str, str]]
    """For each setting of the part."""

    def __init__(
        self, store: Store, name: str, planned: Benchmark | None, request: ImportRequest
    ) -> None:
        self._store, self._name, self._planned, self._request = store, name, planned, request
        self._stored = stored = read_definitions(store).get(name)
        if stored and is_abandoned(View(store, stored)):
            start_anew(store, name)
            stored = None
        known = stored or (planned.definition if planned else None)
        is_planned = planned and known and known.digest in (IMPORTED, planned.workload.digest)
        self._workload = planned.workload if planned and is_planned else None
        self._is_new, self._definition = not known, known or Definition(name, IMPORTED, {}, [])
        self._held = Held(store, self._definition, planned)
        self._revisions = list(self._definition.options.get("revision", ()))
        self._dates: dict[str, revisions.Dates] = {}
        self._follows: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._machines: list[str] = []
        self._metrics: list[str] = []
        self._notes: list[str] = []

    def add(self, part: StagedRows) -> None:
        self._part, self._notes = part, [*self._notes, *part.notes()]
        metrics = checks.spelled_as(part.layout.metrics, self._definition.metrics)
        self._settle_options(metrics)
        held, provenance = self._held, self._provenance()
        fingerprint = Fingerprint.of(
            part, self._definition.objective.metric, [*self._request.labels]
        )
        known = held.known(self._definition, fingerprint)
        overlap = known.find(part, self._levels)
        groups: Counter[int] = Counter()
        settings: dict[int, None] = {}
        for group, setting, _ in self._new(overlap):
            groups[group] += 1
            settings[setting] = None
        current = [setting for setting in settings if part.settings[setting].is_current]
        self._notes += held.machines.check(
            part.groups[group] for group in groups if part.groups[group].is_current
        )
        was_compared = held.workloads.check(
            self._definition,
            ((self._configuration(each), part.settings[each].workload) for each in current),
            self._workload,
        )
        stored = map(held.named, held.configurations.values())
        self._notes += held.sweeps.check(provenance, part.groups, self._levels, stored)
        self._notes += self._warnings(overlap, current, metrics, was_compared)
        if groups:
            origin = rows.origin_id(self._store, f"import/{secrets.token_hex(8)}")
            contexts = {each: self._context(origin, each, provenance) for each in groups}
            ids = {each: self._configuration_id(each) for each in settings}
            rows.add_trials(self._store, self._trials(overlap, origin, contexts, ids, metrics))
            known.add(overlap.keys[overlap.is_new], np.full(groups.total(), origin))
            held.provenances.append(provenance)
            self._widen(current, metrics)
        self._counts.update(
            added=groups.total(),
            already_stored=part.count - groups.total(),
            not_current=sum(n for each, n in groups.items() if not part.groups[each].is_current),
        )
        self._machines += [group.machine for group in part.groups]
        self._metrics += metrics
        self._notes, self._is_new = list(dict.fromkeys(self._notes)), False

    def finish(self) -> ImportOutcome:
        keep_assumed(self._store, self._held.assumed, self._held.mark)
        definition = self._with_ordered_revisions()
        if definition != self._stored:
            write_definition(self._store, definition)
        if self._counts["added"] and (alike := checks.lookalikes(self._held.machines.names)):
            self._notes.append(
                f"{' and '.join(alike)} count as different machines; if they are one, "
                "take the import back with `harness forget`, and add --rename OLD=NEW"
            )
        return ImportOutcome(
            benchmark=self._name,
            added=self._counts["added"],
            already_stored=self._counts["already_stored"],
            not_current=self._counts["not_current"],
            machines=list(dict.fromkeys(self._machines)),
            options=list(definition.options),
            metrics=list(dict.fromkeys(self._metrics)),
            warnings=self._notes,
            conditions=definition.conditions,
            objective=goal(definition.objective),
        )

    def _settle_options(self, metrics: list[str]) -> None:
        part, old = self._part, self._definition
        columns = checks.spelled_as(part.options, old.options)
        former = _former_options(part, columns) - set(old.options)
        options = [column for column in columns if column not in former]
        if self._is_new and not old.space:
            self._definition = replace(old, options={each: [] for each in options})
        elif not old.space and part.tool and part.tool.is_suite:
            options = self._join_parameters(options)
        checks.check_columns(self._definition, options, metrics)
        self._definition, notes = with_roles(self._definition, self._request, part, self._is_new)
        self._notes += notes
        if self._held.options != list(self._definition.options):
            self._held = Held(self._store, self._definition, self._planned)
        self._levels, guessed = [], part.tool.guessed if part.tool else ()
        for setting in part.settings:
            levels = dict(zip(columns, setting.levels, strict=True))
            levels |= {name: old.options[name][-1] for name in guessed if old.options.get(name)}
            kept = [*self._definition.options, *(each for each in columns if levels[each])]
            self._levels.append({option: levels.get(option, "") for option in kept})
        if part.tool and not part.tool.is_suite and not old.space and "command" in old.options:
            self._share_templates()

    def _join_parameters(self, options: list[str]) -> list[str]:
        """A suite gains and loses benchmarks. A parameter is empty for those that lack it."""
        old, origins = self._definition, self._held.provenances
        if not all(origin.get("is_suite") for origin in origins):
            return options
        labels = {*self._request.labels, *(n for each in origins for n in each.get("labels", ()))}
        labels.update({"revision"} & old.options.keys())
        if added := [name for name in options if name not in {*old.options, *labels}]:
            for key, levels in self._held.configurations.items():
                set_current_levels(self._store, key, old.digest, levels + ("",) * len(added))
            self._definition = replace(old, options=old.options | {name: [""] for name in added})
        if "revision" in added:
            self._revisions = [""]
            self._notes.append("the stored trials name no commit, so their revision is empty")
        return list(dict.fromkeys([*options, *(n for n in old.options if n not in labels)]))

    def _share_templates(self) -> None:
        held, old = self._held, self._definition
        stored = {key: held.named(each) for key, each in held.configurations.items()}
        in_file, in_store = common_templates(
            self._levels, list(stored.values()), self._request.labels
        )
        for levels in self._levels:
            levels["command"] = in_file.get(levels["command"], levels["command"])
        for key, levels in stored.items():
            if name := in_store.get(levels["command"]):
                renamed = tuple((levels | {"command": name}).values())
                set_current_levels(self._store, key, old.digest, renamed)
        if in_store:
            commands = [in_store.get(each, each) for each in old.options["command"]]
            self._definition = replace(old, options=old.options | {"command": commands})
            self._held = Held(self._store, self._definition, self._planned)

    def _provenance(self) -> dict[str, Any]:
        tool = self._part.tool
        facts = {
            "imported": self._part.path.name,
            "version": VERSION,
            "labels": self._request.labels,
            "command": tool and tool.command,
            "is_suite": tool and tool.is_suite,
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _new(self, overlap: Overlap) -> Iterator[Staged]:
        return compress(self._part, overlap.is_new.tobytes())

    def _configuration(self, setting: int) -> Configuration:
        return tuple(map(self._levels[setting].__getitem__, self._definition.options))

    def _context(self, origin: int, index: int, provenance: Mapping[str, Any]) -> int:
        group = self._part.groups[index]
        self._held.sweeps.add(group.machine, provenance)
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
        work = setting.workload or self._held.mark
        key = rows.configuration_id(self._store, self._name, work, self._levels[index], _SUPERSEDED)
        if setting.is_current and key not in self._held.configurations:
            self._held.configurations[key] = self._configuration(index)
            set_current_levels(self._store, key, digest, self._held.configurations[key])
        return key

    def _trials(
        self,
        overlap: Overlap,
        origin: int,
        contexts: dict[int, int],
        ids: dict[int, int],
        metrics: list[str],
    ) -> Iterator[rows.Trial]:
        """Rows without a repeat are numbered on from the stored ones."""
        spelling = dict(zip(self._part.layout.metrics, metrics, strict=True))
        is_respelled = list(spelling) != metrics
        options, last_repeats = self._held.assumed.options, self._held.last_repeats
        levels = {each: tuple(self._levels[each][name] for name in options) for each in ids}
        for position, (group, setting, values) in enumerate(self._new(overlap)):
            if values[REPEAT] is None:
                slot = self._part.groups[group].machine, levels[setting]
                values[REPEAT] = last_repeats[slot] = last_repeats.get(slot, 0) + 1
            if is_respelled:
                found = json.loads(values[METRICS]).items()
                values[METRICS] = json.dumps({spelling[name]: value for name, value in found})
            yield rows.Trial(origin, position, contexts[group], ids[setting], *values)

    def _widen(self, current: list[int], metrics: list[str]) -> None:
        old, part = self._definition, self._part
        options = {
            name: list(dict.fromkeys([*levels, *(self._levels[each][name] for each in current)]))
            for name, levels in old.options.items()
        }
        added = options.get("revision", [])[len(old.options.get("revision", ())) :]
        # Those that an export does not list, such as the commits of a bisection, are never newest.
        added.sort(key=lambda name: part.places.get(name, -1))
        self._dates |= {name: part.revision_dates.get(name, {}) for name in added}
        self._follows |= {later: each for each, later in pairwise(added if part.places else ())}
        self._definition = replace(
            old,
            options=old.options if old.space else options,
            metrics=list(dict.fromkeys([*old.metrics, *metrics])),
        )

    def _with_ordered_revisions(self) -> Definition:
        """One that was forgotten comes back to its old place, unless its own date is new."""
        old = self._definition
        if old.space or not self._dates:
            return old
        named = self._request.labels.get("revision")
        known = {
            name: old.revision_dates.get(name, {})
            for name in (*old.revision_dates, *self._revisions)
        }
        known = {
            name: dates
            for name, dates in known.items()
            if name == named or self._dates.get(name) in (None, {}, dates)
        }
        dates = revisions.ordered(known, self._dates, named, self._follows)
        current = set(old.options["revision"])
        levels = [name for name in dates if name in current]
        if named in self._dates.keys() - known.keys() and named != levels[-1]:
            later = some(levels[levels.index(named) + 1 :], prose=True)
            self._notes.append(f"by its date, revision {named} comes before {later}")
        return replace(old, options=old.options | {"revision": levels}, revision_dates=dates)

    def _warnings(
        self, overlap: Overlap, current: list[int], metrics: list[str], was_compared: bool
    ) -> Iterator[str]:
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
        late = [name for name in metrics if name not in self._definition.metrics]
        if late and not overlap.is_new.all():
            yield (
                f"the trials that were already stored do not gain {', '.join(late)}; "
                "for that, take them back with `harness forget`, and import the file again"
            )
        doubtful, most_levels = [], min(max(20, self._part.count * 0.9), _MOST_LEVELS)
        for name, known in self._definition.options.items():
            levels = {self._levels[each][name] for each in current}
            if self._definition.space and (unknown := sorted(levels.difference(known))):
                yield (
                    f"{name} has levels outside the benchmark's space: {', '.join(unknown[:5])}; "
                    f"its own are {', '.join(known[:10])}"
                )
            elif name in self._definition.conditions and len(levels) > most_levels:
                continue
            elif len(levels) > most_levels and len(self._part.groups) > 1:
                doubtful.append(name)
            elif levels - set(known) and (alike := checks.lookalikes([*known, *sorted(levels)])):
                yield f"{' and '.join(alike)} count as different levels of {name}, as typed"
        if doubtful:
            yield (
                "taken as options, but with more levels than an option usually has: "
                f"{', '.join(doubtful)}. If they are none, take the import back with "
                "`harness forget`, and name the right columns with --options or --metrics"
            )


def _former_options(part: StagedRows, columns: list[str]) -> set[str]:
    """`export --all` has columns for dropped options, which only superseded rows fill."""
    filled: dict[bool, set[str]] = {True: set(), False: set()}
    for setting in part.settings:
        filled[setting.is_current].update(compress(columns, setting.levels))
    has_current = any(setting.is_current for setting in part.settings)
    return filled[False] - filled[True] if has_current else set()
