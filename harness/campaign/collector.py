"""Takes a machine's journals into the store, each trial exactly once."""

import json
import sqlite3
from collections.abc import Collection
from typing import Any

from agent import journal
from agent.names import Record
from agent.specs import hardware
from harness.campaign.currency import Tell, adopt_identity, settings_of
from harness.config.machine import Machine
from harness.link.session import Session
from harness.store.database import Store
from harness.store.rows import Trial, add_trials, configuration_id, context_id, origin_id
from harness.store.standings import Identity, read_standing

_COPIED = [
    name
    for name in Trial._fields
    if name not in ("origin", "position", "context", "configuration", "metrics")
]


class Collector:
    """Trials and the journal's position are stored together, so a crash loses neither."""

    def __init__(self, store: Store, machine: Machine, tell: Tell) -> None:
        self._store, self._machine, self._tell = store, machine, tell
        sql = "SELECT name, position FROM journals WHERE machine = ?"
        self._positions: dict[str, int] = dict(store.query(sql, [machine.name]))
        self._contexts: dict[str, tuple[int, str]] = {}
        self.records: list[Record] = []
        """What was collected since the caller last emptied this list."""
        self.identity_changes = 0

    def collect(self, session: Session, wait_s: float = 0.0) -> dict[str, Record]:
        """Store all that is finished, and return the state of each plan."""
        while True:
            reply = session.call("poll", positions=self._positions, wait_s=wait_s)
            if news := {name: part for name, part in reply["journals"].items() if part["text"]}:
                self._store_news(news)
            if not reply["has_more"]:
                return dict(reply["plans"])
            wait_s = 0.0

    def drop(self, session: Session, plan_id: str) -> None:
        session.call("drop", plan_id=plan_id, positions=self._positions)

    def forget_all_but(self, plan_ids: Collection[str]) -> None:
        gone = [name for name in self._positions if name.partition("/")[0] not in plan_ids]
        if gone:
            with self._store.transaction() as connection:
                connection.executemany(
                    "DELETE FROM journals WHERE machine = ? AND name = ?",
                    [(self._machine.name, name) for name in gone],
                )
        for name in gone:
            del self._positions[name]

    def _store_news(self, news: dict[str, Record]) -> None:
        records = []
        with self._store.transaction() as connection:
            for name, part in news.items():
                origin = origin_id(connection, name.partition("/")[0])
                trials = []
                for record in journal.parse(part["text"]):
                    if record["kind"] == "context":
                        self._add_context(connection, record)
                    elif trial := self._trial(connection, origin, record):
                        trials.append(trial)
                    records.append(record)
                add_trials(connection, trials)
                connection.execute(
                    "REPLACE INTO journals VALUES (?, ?, ?)",
                    [self._machine.name, name, part["position"]],
                )
        self._positions.update({name: part["position"] for name, part in news.items()})
        self.records += records

    def _add_context(self, connection: sqlite3.Connection, record: Record) -> None:
        benchmark, machine = record["benchmark"], self._machine.name
        identity = Identity(
            hardware(record["specs"]), record["version"], record["settings"], record["placement"]
        )
        is_new = self._context(connection, record["key"]) is None
        context_id(
            connection,
            record["key"],
            benchmark=benchmark,
            machine=machine,
            specs=record["specs"],
            provenance=record["provenance"],
            fingerprint=identity.fingerprint,
            pass_number=record["pass"],
        )
        # A plan from before the inventory was edited does not say what the machine is today.
        is_recent = is_new and identity.settings == settings_of(self._machine)
        if is_recent or not read_standing(self._store, benchmark, machine).identity:
            is_other = adopt_identity(self._store, benchmark, machine, identity, self._tell)
            self.identity_changes += is_other

    def _context(self, connection: sqlite3.Connection, key: str) -> tuple[int, str] | None:
        """Its row, and the digest of the definition that its plan was made from."""
        if key not in self._contexts:
            sql = "SELECT id, provenance FROM contexts WHERE key = ?"
            for row_id, provenance in connection.execute(sql, [key]):
                self._contexts[key] = row_id, json.loads(provenance)["definition"]
        return self._contexts.get(key)

    def _trial(self, connection: sqlite3.Connection, origin: int, record: Record) -> Trial | None:
        """None if a crash garbled the line of its context; it is then planned again."""
        if not (context := self._context(connection, record["context"])):
            return None
        configuration = configuration_id(
            connection, record["benchmark"], record["fingerprint"], record["levels"], context[1]
        )
        copied: dict[str, Any] = {name: record.get(name) for name in _COPIED}
        metrics = json.dumps(record["metrics"]) if record.get("metrics") else None
        return Trial(origin, record["task"], context[0], configuration, metrics=metrics, **copied)
