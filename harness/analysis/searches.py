"""The searches of the optimize design that a store holds."""

from harness.designs.search.goal import Goal
from harness.designs.search.result import Search
from harness.designs.search.stored import read_evidence, read_state
from harness.designs.search.wording import describe
from harness.errors import InputError
from harness.store.view import View


def read_searches(view: View) -> dict[str, Search]:
    """By machine. One that has not ended, or whose trials are out of date, is not confirmed."""
    store, definition = view.store, view.definition
    machines = dict.fromkeys(each.machine for each in view.contexts.values() if each.is_current)
    states = {machine: read_state(store, definition.name, machine) for machine in machines}
    states = {machine: state for machine, state in states.items() if state.goal}
    if not states or not (space := definition.space):
        return {}
    goal = Goal(space, definition.conditions, definition.objective)
    try:
        return {
            machine: describe(machine, state, read_evidence(store, definition, goal, machine))
            for machine, state in states.items()
        }
    except InputError:
        # The rules have changed since, so that no configuration serves every condition.
        return {}
