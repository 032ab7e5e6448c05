"""The searches of the optimize design that a store holds."""

from harness.designs.search.goal import Goal
from harness.designs.search.result import Search
from harness.designs.search.state import SearchState
from harness.errors import InputError, refuse_if_hidden
from harness.store.view import View


def read_searches(view: View) -> dict[str, Search]:
    """By machine. One that has not ended, or whose trials are out of date, is not confirmed."""
    store, definition = view.store, view.definition
    machines = dict.fromkeys(each.machine for each in view.contexts.values() if each.is_current)
    states = {machine: SearchState.read(store, definition.name, machine) for machine in machines}
    states = {machine: state for machine, state in states.items() if state.goal}
    if not states or not (space := definition.space):
        return {}
    # A store without a search loads beside a script's own models.py.
    refuse_if_hidden("models")
    from harness.designs.search.summary import describe
    from harness.designs.search.tried import TriedChoices

    goal = Goal(space, definition.conditions, definition.objective)
    try:
        return {
            machine: describe(machine, state, TriedChoices.read(view.of(machine), goal))
            for machine, state in states.items()
        }
    except InputError:
        # The rules have changed since, so that no configuration serves every condition.
        return {}
