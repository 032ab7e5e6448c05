"""Which machine fingerprint and which pass are current, for a benchmark on a machine."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from harness.benchmark.digest import digest
from harness.store.database import Store


@dataclass(frozen=True)
class Identity:
    hardware: dict[str, Any]
    version: str | None
    settings: dict[str, str]
    """Hashes of `cpus`, `init` and `env`, whose values may be secret."""
    placement: str | None = None
    """Under Slurm, a hash of the request that led to this hardware. Not in the fingerprint."""
    late: dict[str, str | None] = field(default_factory=dict)
    """The filesystem, and the version after `setup`, where they differ from the first seen."""

    @property
    def fingerprint(self) -> str:
        return digest([self.hardware, self.version, self.settings, *sorted(self.late.items())])

    def changes_from(self, old: "Identity") -> list[str]:
        changes = [
            f"{key} was {old.hardware.get(key)} and is {value}"
            for key, value in self.hardware.items()
            if value != old.hardware.get(key)
        ]
        if self.version != old.version:
            changes.append(f"the version was {_first_difference(old.version, self.version)}")
        if self.late.get("filesystem") != old.late.get("filesystem"):
            changes.append("the trials' folder is on another kind of filesystem")
        if self.version == old.version and self.late.get("version", 0) != old.late.get(
            "version", 0
        ):
            changes.append("what `setup` made has another version")
        settings = self.settings.items()
        return changes + [f"'{key}' changed" for key, new in settings if new != old.settings[key]]


def _first_difference(old: str | None, new: str | None) -> str:
    pairs = zip(*([*(text or "").splitlines(), ""] for text in (old, new)), strict=False)
    before, after = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return f"'{before}' and is '{after}'"


@dataclass(frozen=True)
class Standing:
    pass_number: int = 1
    identity: Identity | None = None


def read_standing(store: Store, benchmark: str, machine: str) -> Standing:
    sql = "SELECT pass, identity FROM standings WHERE benchmark = ? AND machine = ?"
    for number, identity in store.query(sql, [benchmark, machine]):
        return Standing(number, store.record(Identity, identity) if identity else None)
    return Standing()


def outdated_standings(store: Store, running: str | None = None) -> set[tuple[str, str]]:
    """Each benchmark and machine that last met before the machine's hardware or settings changed.

    A machine is as the `running` benchmark finds it, or else as the last measured one did.
    """
    rows = store.query(
        "SELECT benchmark, machine, identity FROM standings LEFT JOIN "
        "(SELECT benchmark, machine, max(id) AS last FROM contexts WHERE fingerprint != '' "
        "GROUP BY 1, 2) USING (benchmark, machine) "
        "WHERE identity IS NOT NULL ORDER BY benchmark IS ?, last",
        [running],
    )
    known = {(name, machine): store.record(Identity, text) for name, machine, text in rows}
    now = {machine: (each.hardware, each.settings) for (_, machine), each in known.items()}
    return {key for key, each in known.items() if (each.hardware, each.settings) != now[key[1]]}


def with_late_facts(
    store: Store, benchmark: str, machine: str, identity: Identity, facts: Mapping[str, str | None]
) -> Identity:
    """These facts count once they differ from the first that the store saw with this identity.

    Stored fingerprints lack the first ones, and a migration cannot add them: a context
    keeps neither the settings nor the version before `setup`, which its fingerprint is made of.
    """
    known = read_standing(store, benchmark, machine).identity
    if known and _is_masked_form(identity.version, known.version):
        identity = replace(identity, version=known.version)
    sql = "SELECT specs FROM contexts WHERE benchmark = ? AND machine = ? AND fingerprint = ?"
    rows = store.query(f"{sql} ORDER BY id", [benchmark, machine, identity.fingerprint])
    earlier = [json.loads(specs) for (specs,) in rows if facts]
    first = {"filesystem": [specs.get("filesystem") for specs in earlier]}
    # Format 1 asked for the version after `setup` only if there was none before it.
    first["version"] = [
        each.get("version") for each in earlier if each.get("version") != identity.version
    ]
    late = {key: value for key, value in facts.items() if first[key] and first[key][0] != value}
    return replace(identity, late=late)


def _is_masked_form(version: str | None, stored: str | None) -> bool:
    """Releases stored a version with the values of `env` in it."""
    parts = re.split(r"\$\{\w+\}", version or "")
    return len(parts) > 1 and bool(re.fullmatch(r"\S+".join(map(re.escape, parts)), stored or ""))


def write_identity(store: Store, benchmark: str, machine: str, identity: Identity) -> None:
    with store.transaction() as connection:
        connection.execute(
            "INSERT INTO standings VALUES (?1, ?2, 1, ?3, ?4) "
            "ON CONFLICT (benchmark, machine) DO UPDATE SET fingerprint = ?3, identity = ?4",
            [benchmark, machine, identity.fingerprint, json.dumps(asdict(identity))],
        )


def open_pass(store: Store, benchmark: str, machines: Iterable[str]) -> None:
    """Supersede what these machines have measured. Slurm may then choose other hardware."""
    with store.transaction() as connection:
        connection.executemany(
            # Trials that were imported before any run are of the first pass.
            "INSERT INTO standings (benchmark, machine, pass) VALUES (?1, ?2, "
            "1 + EXISTS (SELECT 1 FROM contexts WHERE benchmark = ?1 AND machine = ?2)) "
            "ON CONFLICT (benchmark, machine) DO UPDATE "
            "SET pass = pass + 1, identity = json_set(identity, '$.placement', NULL)",
            [(benchmark, machine) for machine in machines],
        )
