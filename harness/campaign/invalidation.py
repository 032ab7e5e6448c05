"""Keeps the store's idea of what is current in step with the inventory and the machines."""

from collections.abc import Callable
from dataclasses import replace

from harness.benchmark.digest import digest
from harness.config.benchmark import Benchmark
from harness.config.inventory import Inventory
from harness.remote.machine import Machine
from harness.store.configurations import (
    as_stored,
    keep_assumed,
    note_layout,
    resolve_configurations,
)
from harness.store.database import Store
from harness.store.definitions import (
    IMPORTED,
    Definition,
    read_definitions,
    write_definition,
)
from harness.store.standings import (
    Identity,
    open_pass,
    read_standing,
    write_identity,
)
from harness.store.view import View
from harness.text import some

Tell = Callable[[str], None]


def placement_of(machine: Machine) -> str | None:
    request = machine.scheduler.placement()
    return digest([request, machine.settings]) if request else None


def with_known_layouts(store: Store, inventory: Inventory) -> Inventory:
    """Stored fingerprints lack the first layout, and only the files can tell which that was."""
    benchmarks = []
    for each in inventory.benchmarks:
        note_layout(store, each.name, each.workload)
        workload = as_stored(store, each.name, each.workload)
        benchmarks.append(each if workload is each.workload else replace(each, workload=workload))
    return replace(inventory, benchmarks=benchmarks)


def adopt_definition(store: Store, benchmark: Benchmark, tell: Tell) -> None:
    new = benchmark.definition
    with store.transaction():
        old = read_definitions(store).get(benchmark.name)
        if old == new:
            return
        is_changed = old is not None and old.digest != new.digest
        before = _current_ids(store, old) if old and is_changed else set()
        if old:
            keep_assumed(store, old, mark="")
        write_definition(store, new)
        resolve_configurations(store, benchmark.name, benchmark.workload)
        if old:
            _explain_metrics(store, old, new, tell)
        if old and is_changed:
            parts = [part for part, value in new.parts.items() if old.parts.get(part) != value]
            parts += [part for part in old.parts if part not in new.parts]
            why = f"its {' and '.join(parts)} changed"
            if old.files and (
                names := [n for n in old.files | new.files if old.files.get(n) != new.files.get(n)]
            ):
                why += f" ({some(names)})"
            if old.digest == IMPORTED:
                why = "the imported trials have other options"
            _explain(benchmark.name, why, before, _current_ids(store, new), tell)


def _explain_metrics(store: Store, old: Definition, new: Definition, tell: Tell) -> None:
    contexts = [each for each in View(store, new).contexts.values() if each.is_current]
    for name, rule in new.metric_rules.items():
        is_lacking = any(name not in context.metrics_sought(new) for context in contexts)
        if is_lacking and old.metric_rules.get(name) != rule:
            change = "changed" if name in old.metrics else "is new"
            fix = "--fresh measures them again"
            tell(f"{new.name}: metric {name} {change}, so it is empty in earlier trials; {fix}")


def adopt_fresh_pass(store: Store, benchmark: Benchmark, machines: list[str], tell: Tell) -> None:
    before = _current_ids(store, benchmark.definition)
    open_pass(store, benchmark.name, machines)
    after = _current_ids(store, benchmark.definition)
    _explain(benchmark.name, "--fresh opens a new pass", before, after, tell)


def is_still_defined(store: Store, benchmark: Benchmark) -> bool:
    """Whether the store has this definition. If so, trials collected late are brought under it."""
    stored = read_definitions(store).get(benchmark.name)
    if stored is None or stored.digest != benchmark.workload.digest:
        return False
    resolve_configurations(store, benchmark.name, benchmark.workload)
    return True


def adopt_identity(store: Store, benchmark: str, machine: str, new: Identity, tell: Tell) -> bool:
    """Returns whether it takes the place of another fingerprint."""
    old = read_standing(store, benchmark, machine).identity
    if old == new:
        return False
    if old is None or old.fingerprint == new.fingerprint:
        write_identity(store, benchmark, machine, new)
        return False
    definition = read_definitions(store)[benchmark]
    before = _current_ids(store, definition, machine)
    write_identity(store, benchmark, machine, new)
    after = _current_ids(store, definition, machine)
    _explain(benchmark, ", ".join(new.changes_from(old)), before, after, tell)
    return True


def _current_ids(store: Store, definition: Definition, machine: str | None = None) -> set[int]:
    return View(store, definition, machine).current_ids()


def _explain(benchmark: str, why: str, before: set[int], after: set[int], tell: Tell) -> None:
    effects = []
    if lost := len(before - after):
        effects.append(f"{lost:,} stored trials are no longer current (`export --all` has them)")
    if regained := len(after - before):
        effects.append(f"{regained:,} stored trials are current again")
    if effects:
        tell(f"{benchmark}: {why}, so {' and '.join(effects)}")
