"""What a store holds of a benchmark, read once and kept up to date while files are added."""

from dataclasses import replace

from harness.benchmark.space import Configuration
from harness.config.benchmark import Benchmark
from harness.importing.checks import Machines, Sweeps, Workloads
from harness.importing.overlap import Fingerprint, KnownTrials
from harness.importing.staging import Occasion
from harness.store.configurations import as_stored, mark_of
from harness.store.database import Store
from harness.store.definitions import Definition
from harness.store.view import View


class Held:
    def __init__(self, store: Store, definition: Definition, planned: Benchmark | None) -> None:
        self._store, view = store, View(store, definition)
        self.options = list(definition.options)
        self.configurations = dict(view.configurations)
        assumed = view
        if planned and planned.space.options.keys() == definition.options.keys():
            planned = replace(planned, workload=as_stored(store, planned.name, planned.workload))
            assumed = View(store, planned.definition, workload=planned.workload)
        self.assumed = assumed.definition
        """The definition that rows without a fingerprint are taken to have run."""
        self.mark = mark_of(self.assumed)
        self.last_repeats = assumed.last_repeats()
        current = {key: each for key, each in view.contexts.items() if each.is_current}
        self.provenances = [each.provenance for each in current.values()]
        self.machines, self.sweeps = Machines(), Sweeps()
        for key, context in current.items():
            self.machines.add(context.machine, context.specs, self._occasion(key), "in the store")
            self.sweeps.add(context.machine, context.provenance)
        self.workloads = Workloads(
            (view.configurations.get(key), each) for key, each in view.fingerprints.items()
        )
        self._known: KnownTrials | None = None

    def known(self, definition: Definition, fingerprint: Fingerprint) -> KnownTrials:
        if not self._known or self._known.fingerprint != fingerprint:
            self._known = KnownTrials(View(self._store, definition), fingerprint)
        return self._known

    def named(self, configuration: Configuration) -> dict[str, str]:
        return dict(zip(self.options, configuration, strict=True))

    def _occasion(self, context: int) -> Occasion:
        sql = "SELECT configuration, started_at FROM trials WHERE context = ? LIMIT 1"
        for key, started_at in self._store.query(sql, [context]):
            if key in self.configurations:
                return self.named(self.configurations[key]).get("revision", ""), (started_at or "")[
                    :10
                ]
        return "", ""
