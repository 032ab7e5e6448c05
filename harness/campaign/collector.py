"""Takes a machine's journals into the store, each trial exactly once."""

import json
from collections.abc import Collection
from typing import Any

from agent import journal
from agent.names import Json
from agent.records import ContextLine, PlanStatus, TrialLine, decode
from agent.specs import hardware
from harness.campaign.invalidation import Tell, adopt_identity
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.store.database import Store
from harness.store.journals import (
    StoredContext,
    find_context,
    forget_journals,
    read_positions,
    write_position,
)
from harness.store.rows import Trial, add_trials, configuration_id, context_id, origin_id
from harness.store.standings import Identity, read_standing, with_late_facts
from harness.store.units import add_units

_COPIED = {*Trial._fields} & {*TrialLine._fields} - {"context", "configuration", "metrics"}


class Collector:
    """Trials and the journal's position are stored together, so a crash loses neither."""

    def __init__(self, store: Store, machine: Machine, tell: Tell) -> None:
        self._store, self._machine, self._tell = store, machine, tell
        self._positions = read_positions(store, machine.name)
        self._contexts: dict[str, StoredContext | None] = {}
        self.records: list[journal.Line] = []
        """What was collected since the caller last emptied this list."""
        self.identity_changes = 0
        self._has_seen_damage = False

    def collect(self, session: Session, wait_s: float = 0.0) -> dict[str, PlanStatus]:
        """Store all that is finished, and return the state of each plan."""
        while True:
            reply = session.call("poll", positions=self._positions, wait_s=wait_s)
            if parts := {name: part for name, part in reply["journals"].items() if part["text"]}:
                self._store_lines(parts)
            if not reply["has_more"]:
                return {key: decode(PlanStatus, each) for key, each in reply["plans"].items()}
            wait_s = 0.0

    def drop(self, session: Session, plan_id: str) -> None:
        session.call("drop", plan_id=plan_id, positions=self._positions)

    def forget_all_but(self, plan_ids: Collection[str]) -> None:
        gone = [name for name in self._positions if name.partition("/")[0] not in plan_ids]
        if gone:
            forget_journals(self._store, self._machine.name, gone)
        for name in gone:
            del self._positions[name]

    def _store_lines(self, parts: dict[str, Json]) -> None:
        records = []
        with self._store.transaction():
            for name, part in parts.items():
                origin = origin_id(self._store, name.partition("/")[0])
                trials = []
                for record in journal.records(part["text"], self._note_damage):
                    if isinstance(record, ContextLine):
                        self._add_context(record)
                    elif isinstance(record, TrialLine):
                        if not (trial := self._trial(origin, record)):
                            continue
                        trials.append(trial)
                    records.append(record)
                add_trials(self._store, trials)
                write_position(self._store, self._machine.name, name, part["position"])
        self._positions.update({name: part["position"] for name, part in parts.items()})
        self.records += records

    def _note_damage(self) -> None:
        if not self._has_seen_damage:
            self._tell("a line of its journal is damaged; a run measures those trials again")
        self._has_seen_damage = True

    def _add_context(self, record: ContextLine) -> None:
        benchmark, machine = record.benchmark, self._machine.name
        identity = Identity(
            hardware(record.specs), record.version, record.settings, record.placement
        )
        facts = (
            {"filesystem": record.specs.get("filesystem")} if record.provenance.get("disk") else {}
        )
        if record.specs.get("version") != record.version:
            facts["version"] = record.specs.get("version")
        identity = with_late_facts(self._store, benchmark, machine, identity, facts)
        is_new = self._context(record.key) is None
        context_id(
            self._store,
            record.key,
            benchmark=benchmark,
            machine=machine,
            specs=record.specs,
            provenance=record.provenance,
            fingerprint=identity.fingerprint,
            pass_number=record.pass_,
        )
        # A plan from before the inventory was edited does not say what the machine is today.
        is_recent = is_new and identity.settings == self._machine.settings
        if is_recent or not read_standing(self._store, benchmark, machine).identity:
            is_other = adopt_identity(self._store, benchmark, machine, identity, self._tell)
            self.identity_changes += is_other

    def _context(self, key: str) -> StoredContext | None:
        self._contexts[key] = self._contexts.get(key) or find_context(self._store, key)
        return self._contexts[key]

    def _trial(self, origin: int, record: TrialLine) -> Trial | None:
        """None if a crash garbled the line of its context; it is then planned again."""
        if not (context := self._context(record.context)):
            return None
        configuration = configuration_id(
            self._store, record.benchmark, record.fingerprint, record.levels, context.definition
        )
        if record.units:
            add_units(self._store, context.id, configuration, record.units)
        copied: dict[str, Any] = {name: getattr(record, name) for name in _COPIED}
        metrics = json.dumps(record.metrics) if record.metrics else None
        return Trial(origin, record.task, context.id, configuration, metrics=metrics, **copied)
