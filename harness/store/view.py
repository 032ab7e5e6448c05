"""Reads one benchmark's trials, and decides which of them are current."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

from pydantic_core import from_json

from harness.benchmark.columns import Columns
from harness.benchmark.space import Configuration
from harness.benchmark.workload import Workload
from harness.store.configurations import as_stored, known_fingerprint, recognise_configurations
from harness.store.database import Store
from harness.store.definitions import Definition
from harness.store.earlier_rules import wrongly_ok
from harness.store.forgotten import forgotten_parts
from harness.store.rows import last_trial_id
from harness.store.standings import read_standing

_BATCH = 500  # few enough rows to stay in the CPU's cache

NOT_OK, DISTURBED, WARNED = 1, 2, 4
"""The bits of `flags`, a field that `scan` works out. It spares Python three strings a trial."""
_FLAGS = "(status != 'ok') + 2 * (coalesce(disturbance, '') != '') + 4 * ({warning} IS NOT NULL)"

_RARE = frozenset(
    (
        *("error", "environment_size", "aslr", "warning", "step", "is_cut_short", "build_s"),
        *("commit_hash", "service_cpu_s", "service_max_rss_bytes", "run"),
    )
)
"""Fields that most benchmarks leave empty. `scan` fetches them once it meets one that is not."""


@dataclass(frozen=True)
class TrialContext:
    machine: str
    pass_number: int
    specs: dict[str, Any]
    provenance: dict[str, Any]
    is_imported: bool
    is_current: bool
    is_forgotten: bool = False

    def metrics_sought(self, definition: Definition) -> set[str]:
        """Those that its trials tried to read by today's rule. An import tried none."""
        then = self.provenance.get("metric_rules", {})
        return {name for name, rule in definition.metric_rules.items() if then.get(name) == rule}

    def outdated_metrics(self, definition: Definition) -> set[str]:
        """Those that its trials read by another rule than today's."""
        then = self.provenance.get("metric_rules", {})
        return {
            name for name, rule in definition.metric_rules.items() if then.get(name, rule) != rule
        }


class View:
    """The trials that the store holds at this moment; later ones stay out of it.

    A view of one machine reads only that machine's configurations.

    With an inventory's `definition` and `workload`, and its machines' `settings` by name, it shows
    what will be current once a run has adopted that inventory. It writes nothing.
    """

    def __init__(
        self,
        store: Store,
        definition: Definition,
        machine: str | None = None,
        *,
        workload: Workload | None = None,
        settings: Mapping[str, dict[str, str]] | None = None,
    ) -> None:
        self.store = store
        self.definition = definition
        self.last_id = last_trial_id(store)
        self._machine = machine
        self._workload = workload and as_stored(store, definition.name, workload)
        self._settings = settings or {}
        self._forgotten_contexts, self._forgotten_ids = forgotten_parts(store)
        self.contexts = dict(self._read_contexts(self._settings))

    def of(self, machine: str) -> "View":
        return View(
            self.store, self.definition, machine, workload=self._workload, settings=self._settings
        )

    def _read_contexts(
        self, settings: Mapping[str, dict[str, str]]
    ) -> Iterator[tuple[int, TrialContext]]:
        rows = self.store.query(
            "SELECT id, machine, pass, fingerprint, specs, provenance FROM contexts "
            f"WHERE benchmark = ?1 AND {'machine = ?2' if self._machine else '?2 IS NULL'} "
            "ORDER BY id",
            [self.definition.name, self._machine],
        )
        current = {}
        for machine in {row[1] for row in rows}:
            standing = read_standing(self.store, self.definition.name, machine)
            if (identity := standing.identity) and machine in settings:
                identity = replace(identity, settings=settings[machine])
            current[machine] = standing.pass_number, identity and identity.fingerprint
        latest = dict.fromkeys(current, 1)
        for key, machine, number, fingerprint, specs, made in rows:
            # Formats 1 and 2 gave an import no pass, so it has that of the trials before it.
            then = number or latest[machine]
            latest[machine] = max(then, latest[machine])
            now, identity_now = current[machine]
            is_current = then == now and fingerprint in ("", identity_now)
            is_forgotten = key in self._forgotten_contexts
            flags = not fingerprint, is_current and not is_forgotten, is_forgotten
            facts, shown = (json.loads(specs), json.loads(made)), number if fingerprint else 0
            yield key, TrialContext(machine, shown, *facts, *flags)

    @cached_property
    def configurations(self) -> dict[int, Configuration]:
        """The current ones, by id."""
        sql = (
            "SELECT id, current_levels FROM configurations "
            "WHERE benchmark = ?1 AND resolved_for = ?2 AND current_levels IS NOT NULL"
        )
        name, workload = self.definition.name, self._workload
        parameters = [name, (workload or self.definition).digest]
        if self._machine:
            parameters.append(self._machine)
            sql = sql.replace("benchmark", "+benchmark") + (
                " AND id IN (SELECT configuration FROM trials WHERE context IN "
                "(SELECT id FROM contexts WHERE benchmark = ?1 AND machine = ?3))"
            )
        rows = self.store.query(sql, parameters)
        # Unlike json, it makes one string of a level that many configurations have.
        known = {key: tuple(from_json(levels)) for key, levels in rows}
        found = recognise_configurations(self.store, name, workload) if workload else {}
        if found and self._machine:
            contexts = _listed(self.contexts)
            sql = f"SELECT DISTINCT configuration FROM trials WHERE context IN ({contexts})"
            found = {key: found[key] for (key,) in self.store.query(sql) if key in found}
        return known | {key: levels for key, levels in found.items() if levels is not None}

    @cached_property
    def fingerprints(self) -> dict[int, str]:
        """The workload of every configuration, current or not, by id."""
        sql = "SELECT id, fingerprint FROM configurations WHERE benchmark = ?"
        rows = self.store.query(sql, [self.definition.name])
        return {key: known_fingerprint(stored) for key, stored in rows}

    @cached_property
    def runs(self) -> dict[int, str]:
        """The name of each plan and import, by origin."""
        rows = self.store.query("SELECT id, key FROM origins")
        return {origin: key.removeprefix("import/") for origin, key in rows}

    def run_names(self, batch: Columns) -> list[str]:
        """Each trial's, from the fields `origin` and `run`."""
        runs = list(map(self.runs.__getitem__, batch["origin"]))
        if any(batch["run"]):
            return [own or origin for own, origin in zip(batch["run"], runs, strict=True)]
        return runs

    def named_levels(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Every configuration by id. One that is no longer current has the options it had then."""
        sql = "SELECT id, levels FROM configurations WHERE benchmark = ?"
        for key, then in self.store.query(sql, [self.definition.name]):
            if key in self.configurations:
                yield key, dict(zip(self.definition.options, self.configurations[key], strict=True))
            else:
                yield key, json.loads(then)

    def scan(
        self, *fields: str, everything: bool = False
    ) -> Iterator[tuple[TrialContext, Columns]]:
        """The current trials, or all, in batches with `id`, `configuration` and these fields."""
        names = ("id", "configuration", *fields)
        warning, *selected = self.store.trial_fields(["warning", *names])
        full = dict(zip(names, selected, strict=True))
        if "flags" in full:
            full["flags"] = _FLAGS.format(warning=warning)
        lean = {name: sql for name, sql in full.items() if name not in _RARE}
        if rare := [sql for name, sql in full.items() if name in _RARE]:
            lean["rare"] = f"coalesce({', '.join(rare)}, NULL) IS NOT NULL"
        is_sifted = not everything and not self._is_all_current
        for key, context in self.contexts.items():
            after, columns = 0, lean
            while (everything or context.is_current) and (
                batch := self._batch(columns, key, after)
            ):
                if any(batch.pop("rare", ())):
                    columns = full
                    continue
                empty = (None,) * len(batch["id"])
                batch = {name: batch.get(name, empty) for name in names}
                after = batch["id"][-1]
                if is_sifted and not all(kept := self.are_current(context, batch)):
                    batch = {name: list(compress(cells, kept)) for name, cells in batch.items()}
                if batch["id"]:
                    yield context, batch

    @cached_property
    def _is_all_current(self) -> bool:
        """Whether a current context has only current trials, so that none need be looked at."""
        sql = "SELECT count(*) FROM configurations WHERE benchmark = ?"
        if self._machine or self._dropped:
            return False
        return bool(len(self.configurations) == self.store.value(sql, [self.definition.name]))

    def _batch(self, columns: dict[str, str], context: int, after: int) -> Columns:
        """`columns` has each field's SQL."""
        rows = self.store.query(
            f"SELECT {', '.join(columns.values())} FROM trials "
            f"WHERE context = ? AND id > ? AND id <= ? ORDER BY id LIMIT {_BATCH}",
            [context, after, self.last_id],
        )
        return dict(zip(columns, zip(*rows, strict=True), strict=True)) if rows else {}

    def details(self, ids: Iterable[int], *fields: str) -> list[Any]:
        """These fields of some of a batch's trials, in the order of their ids."""
        return self.store.query(
            f"SELECT {', '.join(self.store.trial_fields(fields))} FROM trials "
            f"WHERE id IN ({_listed(ids)}) ORDER BY id"
        )

    def are_current(self, context: TrialContext, batch: Columns) -> list[bool]:
        known = self.configurations if context.is_current else {}
        found = list(map(known.__contains__, batch["configuration"]))
        if not self._dropped:
            return found
        pairs = zip(found, batch["id"], strict=True)
        return [is_known and key not in self._dropped for is_known, key in pairs]

    def current_ids(self) -> set[int]:
        return {key for _, batch in self.scan() for key in batch["id"]}

    def count_all(self) -> int:
        """Current or not."""
        sql = "SELECT count(*) FROM trials WHERE context = ? AND id <= ?"
        return sum(self.store.value(sql, [key, self.last_id]) for key in self.contexts)

    def last_repeats(self) -> dict[tuple[str, Configuration], int]:
        """The highest repeat of the current imported trials, by machine and configuration."""
        sql = "SELECT configuration, max(repeat) FROM trials WHERE context = ? GROUP BY 1"
        found: dict[tuple[str, Configuration], int] = {}
        for context_id, context in self.contexts.items():
            if context.is_current and context.is_imported:
                for key, repeat in self.store.query(sql, [context_id]):
                    if key in self.configurations:
                        slot = context.machine, self.configurations[key]
                        found[slot] = max(repeat, found.get(slot, 0))
        return found

    @cached_property
    def void_ids(self) -> set[int]:
        """The trials that are forgotten, or that an earlier release should have failed."""
        made = {key: each.provenance for key, each in self.contexts.items() if each.is_current}
        return wrongly_ok(self.store, self.definition, made) | self._forgotten_ids

    @cached_property
    def _dropped(self) -> set[int]:
        """The void trials, and the failed ones that a later retry of the repeat supersedes."""
        retries = dict(sorted(self._slots("INDEXED BY retries WHERE is_retry")))
        failures = self._slots("WHERE status != 'ok'") if retries else ()
        return self.void_ids | {key for slot, key in failures if key < retries.get(slot, 0)}

    def _slots(self, where: str) -> Iterator[tuple[tuple[str, Configuration, int], int]]:
        """The machine, levels and repeat of some of the harness's own trials, with their ids."""
        sql = f"SELECT id, configuration, repeat FROM trials {where} AND context = ? AND id <= ?"
        for context_id, context in self.contexts.items():
            if context.is_current and not context.is_imported:
                for key, levels, repeat in self.store.query(sql, [context_id, self.last_id]):
                    if levels in self.configurations and key not in self.void_ids:
                        yield (context.machine, self.configurations[levels], repeat), key


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def lab_machines(store: Store) -> list[str]:
    """Those with a trial of any benchmark, current or not."""
    return [name for (name,) in store.query("SELECT DISTINCT machine FROM contexts ORDER BY 1")]
