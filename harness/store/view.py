"""Reads one benchmark's trials, and decides which of them are current."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from harness.space import Configuration
from harness.store.database import Store
from harness.store.definitions import Definition

_BATCH = 500  # few enough rows to stay in the CPU's cache

Row = tuple[Any, ...]
"""id, context, configuration, repeat, status, then the fields that were asked for."""


@dataclass(frozen=True)
class Context:
    machine: str
    pass_number: int
    specs: dict[str, Any]
    provenance: dict[str, Any]
    is_imported: bool
    is_current: bool

    def outdated_metrics(self, definition: Definition) -> set[str]:
        """Those that its trials read by another rule than today's."""
        then = self.provenance.get("metric_rules", {})
        return {
            name for name, rule in definition.metric_rules.items() if then.get(name, rule) != rule
        }


class View:
    """The trials that the store holds at this moment; later ones stay out of it.

    A view of one machine reads only that machine's configurations.
    """

    def __init__(self, store: Store, definition: Definition, machine: str | None = None) -> None:
        self.store = store
        self.definition = definition
        self._machine = machine
        self._last_id = store.query("SELECT coalesce(max(id), 0) FROM trials")[0][0]
        rows = store.query(
            "SELECT id, c.machine, c.pass, specs, provenance, c.fingerprint = '', "
            "  c.fingerprint = s.fingerprint AND c.pass = s.pass "
            "FROM contexts c LEFT JOIN standings s USING (benchmark, machine) WHERE benchmark = ?1 "
            + ("AND c.machine = ?2 " if machine else "AND ?2 IS NULL ")
            + "ORDER BY id",
            [definition.name, machine],
        )
        self.contexts = {
            key: Context(
                name,
                number,
                json.loads(specs),
                json.loads(made),
                bool(foreign),
                bool(foreign or stands),
            )
            for key, name, number, specs, made, foreign, stands in rows
        }

    @cached_property
    def configurations(self) -> dict[int, Configuration]:
        """The current ones, by id."""
        sql = (
            "SELECT id, current_levels FROM configurations "
            "WHERE benchmark = ?1 AND resolved_for = ?2 AND current_levels IS NOT NULL"
        )
        parameters = [self.definition.name, self.definition.digest]
        if self._machine:
            parameters.append(self._machine)
            sql = sql.replace("benchmark", "+benchmark") + (
                " AND id IN (SELECT configuration FROM trials WHERE context IN "
                "(SELECT id FROM contexts WHERE benchmark = ?1 AND machine = ?3))"
            )
        rows = self.store.query(sql, parameters)
        # Unlike json, it makes one string of a level that many configurations have.
        return {key: tuple(from_json(levels)) for key, levels in rows}

    def batches(self, fields: Sequence[str] = (), everything: bool = False) -> Iterator[list[Row]]:
        """The current trials, or all of them; each batch belongs to one context."""
        columns = ", ".join(["id", "context", "configuration", "repeat", "status", *fields])
        for key, context in self.contexts.items():
            after = 0
            while (everything or context.is_current) and (
                rows := self.store.query(
                    f"SELECT {columns} FROM trials WHERE context = ? AND id > ? AND id <= ? "
                    f"ORDER BY id LIMIT {_BATCH}",
                    [key, after, self._last_id],
                )
            ):
                after = rows[-1][0]
                if kept := rows if everything else self._current(rows):
                    yield kept

    def _current(self, rows: list[Row]) -> list[Row]:
        """Of a current context's rows. Most are decided without a call."""
        known = self.configurations
        return [r for r in rows if (r[4] == "ok" and r[2] in known) or self.is_current(r)]

    def is_current(self, row: Row) -> bool:
        context = self.contexts[row[1]]
        if not context.is_current or row[2] not in self.configurations:
            return False
        if row[4] == "ok" or context.is_imported:
            return True
        slot = context.machine, self.configurations[row[2]], row[3]
        return bool(self._retries.get(slot, 0) <= row[0])

    def count_all(self) -> int:
        """Current or not."""
        sql = "SELECT count(*) FROM trials WHERE context = ? AND id <= ?"
        return sum(self.store.query(sql, [key, self._last_id])[0][0] for key in self.contexts)

    @cached_property
    def _retries(self) -> dict[tuple[str, Configuration, int], int]:
        rows = self.store.query(
            "SELECT id, context, configuration, repeat FROM trials INDEXED BY retries "
            "WHERE is_retry AND id <= ?",
            [self._last_id],
        )
        return {
            (self.contexts[context].machine, self.configurations[configuration], repeat): key
            for key, context, configuration, repeat in sorted(rows)
            if context in self.contexts
            and self.contexts[context].is_current
            and configuration in self.configurations
        }
