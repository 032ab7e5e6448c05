"""Lists a store's runs and imports, takes some back, and restores them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harness.config.locate import store_path
from harness.errors import InputError
from harness.importing.overlap import NEARLY_ALL
from harness.store.configurations import set_current_levels
from harness.store.database import Store, open_verified
from harness.store.decisions import read_decision, write_decision
from harness.store.definitions import (
    IMPORTED,
    Definition,
    decode_definition,
    read_definitions,
    write_definition,
)
from harness.store.forgotten import RunKey, read_forgotten, trials_of, write_forgotten
from harness.store.view import View
from harness.text import command, some


@dataclass(frozen=True)
class Run:
    run: str
    """Its trials' `trial.run`."""
    file: str | None
    """What it was imported from."""
    started_at: str | None
    benchmarks: list[str]
    machines: list[str]
    revisions: list[str]
    trials: int
    current: int
    forgotten: bool


def list_runs(data: Path) -> list[Run]:
    """Oldest first."""
    with open_verified(store_path(data)) as store:
        return list(_read_runs(store).values())


def forget(data: Path, names: Sequence[str], restore: bool = False) -> list[Run]:
    """Returns the named runs, as they are afterwards."""
    with open_verified(store_path(data)) as store, store.transaction():
        runs = _read_runs(store)
        for name in set(names).difference(each.run for each in runs.values()):
            raise InputError(f"{data} has no run '{name}'; `{command('forget', data)}` lists them")
        named, before = [key for key in runs if runs[key].run in names], read_forgotten(store)
        changed = [key for key in named if (key in before) == restore]
        definitions = read_definitions(store)
        imported = {
            name: [key for key in changed if name in runs[key].benchmarks]
            for name, each in definitions.items()
            if not each.space
        }
        for name in filter(imported.get, imported):
            if restore:
                own = {key: runs[key] for key in imported[name]}
                definitions[name] = _fit_again(store, definitions[name], own)
            else:
                for key in imported[name]:
                    write_decision(store, ["forgotten from", name, key], asdict(definitions[name]))
        write_forgotten(store, before.symmetric_difference(changed))
        for name, each in definitions.items() if restore else ():
            if restored := {key for key in changed if name in runs[key].benchmarks}:
                _refuse_copies(View(store, each), restored, runs)
        for name in filter(imported.get, imported):
            write_definition(store, _with_current_levels(View(store, definitions[name])))
        return list(map(_read_runs(store).__getitem__, named))


def is_abandoned(view: View) -> bool:
    """Whether all that defined the benchmark is forgotten, so that an import may start it anew."""
    return not view.definition.space and all(each.is_forgotten for each in view.contexts.values())


def start_anew(store: Store, benchmark: str) -> None:
    sql = "UPDATE configurations SET current_levels = NULL WHERE benchmark = ? AND resolved_for = ?"
    store.query(sql, [benchmark, IMPORTED])


def _fit_again(store: Store, definition: Definition, runs: dict[RunKey, Run]) -> Definition:
    """The benchmark may have been started anew, with other options, since they were forgotten."""
    name = definition.name
    then = {
        key: decode_definition(**read_decision(store, ["forgotten from", name, key]))
        for key in runs
    }
    if is_abandoned(View(store, definition)):
        start_anew(store, name)
        definition = max(then.values(), key=lambda each: len(each.options))
    sql = (
        "SELECT levels FROM configurations "
        "WHERE id = ? AND benchmark = ? AND resolved_for = ? AND current_levels IS NULL"
    )
    for key, run in runs.items():
        if not _fits(then[key], definition):
            old, new = (some(each.options, 10) or "(none)" for each in (then[key], definition))
            raise InputError(
                f"{run.run} has the options {old}, but {name} now has {new}; "
                "forget the other imports first"
            )
        for (each,) in trials_of(store, [key], "DISTINCT configuration"):
            for (text,) in store.query(sql, [each, name, IMPORTED]):
                levels = json.loads(text)
                found = tuple(levels.get(option, "") for option in definition.options)
                set_current_levels(store, each, IMPORTED, found)
    return definition


def _refuse_copies(view: View, restored: set[RunKey], runs: dict[RunKey, Run]) -> None:
    """A forgotten file may have been imported again since."""
    holders = defaultdict[int, Counter[RunKey]](Counter)
    fields = "status", "time_s", "metrics", "started_at"
    for context, batch in view.scan("origin", "run", *fields):
        levels = map(view.configurations.__getitem__, batch["configuration"])
        trials = zip(levels, *map(batch.__getitem__, fields), strict=True)
        for origin, run, trial in zip(batch["origin"], batch["run"], trials, strict=True):
            holders[hash((context.machine, trial))][origin, run] += 1
    shared = {key: Counter[RunKey]() for key in restored}
    for counts in holders.values():
        for key in restored.intersection(counts):
            shared[key].update({other: min(n, counts[key]) for other, n in counts.items()})
    for key, counts in shared.items():
        for other, count in counts.items():
            if other[0] != key[0] and count >= NEARLY_ALL * counts[key]:
                raise InputError(
                    f"the trials of {runs[key].run} were imported again, and would count twice; "
                    f"forget {runs[other].run} first"
                )


def _fits(then: Definition, now: Definition) -> bool:
    """A suite may have gained parameters, which are empty for the tests that lack them."""
    gained = now.options.keys() - then.options.keys()
    return then.options.keys() <= now.options.keys() and all("" in now.options[n] for n in gained)


def _with_current_levels(view: View) -> Definition:
    """An imported benchmark's levels are those of its trials."""
    definition = view.definition
    keys = dict.fromkeys(key for _, batch in view.scan() for key in batch["configuration"])
    options = {}
    for at, (name, listed) in enumerate(definition.options.items()):
        seen = dict.fromkeys(view.configurations[key][at] for key in keys)
        order = [*definition.revision_dates, *listed] if name == "revision" else listed
        options[name] = [level for level in dict.fromkeys([*order, *seen]) if level in seen]
    return replace(definition, options=options)


def _read_runs(store: Store) -> dict[RunKey, Run]:
    parts, forgotten = defaultdict(list), read_forgotten(store)
    for definition in read_definitions(store).values():
        for key, part in _parts(View(store, definition)):
            parts[key].append(part)
    return {
        key: replace(
            own[0],
            started_at=min(filter(None, (each.started_at for each in own)), default=None),
            benchmarks=list(dict.fromkeys(name for each in own for name in each.benchmarks)),
            machines=list(dict.fromkeys(name for each in own for name in each.machines)),
            revisions=list(dict.fromkeys(name for each in own for name in each.revisions)),
            trials=sum(each.trials for each in own),
            current=sum(each.current for each in own),
            forgotten=key in forgotten,
        )
        for key, own in sorted(parts.items(), key=lambda pair: pair[0][0])
    }


def _parts(view: View) -> Iterator[tuple[RunKey, Run]]:
    """What each batch of trials holds of each run."""
    revision = {key: levels.get("revision") for key, levels in view.named_levels()}
    for context, batch in view.scan("origin", "run", "started_at", everything=True):
        places, is_current = defaultdict(list), view.are_current(context, batch)
        for at, key in enumerate(zip(batch["origin"], batch["run"], strict=True)):
            places[key].append(at)
        for (origin, run), own in places.items():
            revisions = dict.fromkeys(revision[batch["configuration"][at]] for at in own)
            yield (
                (origin, run),
                Run(
                    run=run or view.runs[origin],
                    file=context.provenance.get("imported"),
                    started_at=batch["started_at"][own[0]],
                    benchmarks=[view.definition.name],
                    machines=[context.machine],
                    revisions=list(filter(None, revisions)),
                    trials=len(own),
                    current=sum(is_current[at] for at in own),
                    forgotten=False,
                ),
            )
