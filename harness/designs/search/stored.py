"""A search's state and trials, in the store."""

import json
from dataclasses import asdict

from harness.benchmark.columns import MEASUREMENTS
from harness.designs.search.evidence import SearchEvidence, SearchTrial
from harness.designs.search.goal import Goal
from harness.designs.search.state import SearchState
from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision
from harness.store.definitions import Definition
from harness.store.standings import read_standing
from harness.store.view import View


def read_state(store: Store, benchmark: str, machine: str) -> SearchState:
    return SearchState.decode(read_decision(store, _key(store, benchmark, machine)))


def write_state(store: Store, benchmark: str, machine: str, state: SearchState) -> None:
    write_decision(store, _key(store, benchmark, machine), asdict(state))


def read_evidence(store: Store, definition: Definition, goal: Goal, machine: str) -> SearchEvidence:
    view, trials = View(store, definition, machine), {}
    for context, batch in view.scan("repeat", "status", "is_cut_short", "metrics", *MEASUREMENTS):
        outdated = dict.fromkeys(context.outdated_metrics(definition))
        rows = zip(*batch.values(), strict=True)
        for key, levels, repeat, status, is_cut, own, *measured in rows:
            metrics = json.loads(own or "{}") | dict(zip(MEASUREMENTS, measured, strict=True))
            configuration = view.configurations[levels]
            trials[key] = SearchTrial(
                configuration, repeat, status, metrics | outdated, bool(is_cut)
            )
    return SearchEvidence(goal, [trials[key] for key in sorted(trials)])


def _key(store: Store, benchmark: str, machine: str) -> list[object]:
    return ["optimize", benchmark, machine, read_standing(store, benchmark, machine).pass_number]
