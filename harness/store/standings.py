"""Which machine fingerprint and which pass are current, for a benchmark on a machine."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from harness.digest import digest
from harness.store.database import Store


@dataclass(frozen=True)
class Identity:
    hardware: dict[str, Any]
    version: str | None
    settings: dict[str, str]
    """Hashes of `cpus`, `init` and `env`, whose values may be secret."""
    placement: str | None = None
    """Under Slurm, a hash of the request that led to this hardware. Not in the fingerprint."""

    @property
    def fingerprint(self) -> str:
        return digest([self.hardware, self.version, self.settings])

    def changes_from(self, old: "Identity") -> list[str]:
        changes = [
            f"{key} was {old.hardware.get(key)} and is {value}"
            for key, value in self.hardware.items()
            if value != old.hardware.get(key)
        ]
        if self.version != old.version:
            changes.append(f"the version was {_first_difference(old.version, self.version)}")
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
        return Standing(number, Identity(**json.loads(identity)) if identity else None)
    return Standing()


def write_identity(store: Store, benchmark: str, machine: str, identity: Identity) -> None:
    with store.transaction() as connection:
        connection.execute(
            "INSERT INTO standings VALUES (?1, ?2, 1, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET fingerprint = ?3, identity = ?4",
            [benchmark, machine, identity.fingerprint, json.dumps(asdict(identity))],
        )


def open_pass(store: Store, benchmark: str, machines: Iterable[str]) -> None:
    """Supersede what these machines have measured. Slurm may then choose other hardware."""
    with store.transaction() as connection:
        connection.executemany(
            "INSERT INTO standings (benchmark, machine, pass) VALUES (?1, ?2, 1) "
            "ON CONFLICT DO UPDATE "
            "SET pass = pass + 1, identity = json_set(identity, '$.placement', NULL)",
            [(benchmark, machine) for machine in machines],
        )
