"""The runs and imports that the user has taken back. Their trials stay, but are not current."""

from collections.abc import Iterable

from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision

RunKey = tuple[int, str | None]
"""A trial's `origin` and `run`. If a file is imported again, its runs get another origin."""


def read_forgotten(store: Store) -> set[RunKey]:
    return {(origin, run) for origin, run in read_decision(store, "forgotten") or ()}


def write_forgotten(store: Store, runs: Iterable[RunKey]) -> None:
    write_decision(store, "forgotten", sorted(runs, key=str))


def trials_of(store: Store, runs: Iterable[RunKey], fields: str) -> list[tuple[int, ...]]:
    """`fields` is what follows SELECT."""
    (run,) = store.trial_fields(["run"])
    sql = f"SELECT {fields} FROM trials WHERE origin = ? AND {run} IS ?"
    return [row for key in runs for row in store.query(sql, key)]


def forgotten_parts(store: Store) -> tuple[set[int], set[int]]:
    """The contexts that are forgotten whole, and the ids of the forgotten trials of the others."""
    runs, contexts, ids = read_forgotten(store), set[int](), set[int]()
    for (context,) in set(trials_of(store, runs, "DISTINCT context")):
        (run,) = store.trial_fields(["run"])
        own = f"origin, {run} FROM trials WHERE context = {context}"
        if runs.issuperset(store.query(f"SELECT DISTINCT {own}")):
            contexts.add(context)
        else:
            ids.update(row[0] for row in store.query(f"SELECT id, {own}") if row[1:] in runs)
    return contexts, ids
