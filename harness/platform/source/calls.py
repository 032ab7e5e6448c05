"""Estimates how often each function is called in one run of its program."""

import re
from collections.abc import Iterable, Sequence

from harness.platform.source.dumps import Graph

Symbol = tuple[int, str]
"""A symbol and the number of the file that it is private to, or -1."""

_MOST_CALLS = 1e15


def symbol_of(file_number: int, graph: Graph) -> Symbol:
    return (file_number if graph.local else -1, graph.symbol)


def call_edges(files: Sequence[Sequence[Graph]]) -> dict[Symbol, dict[Symbol, float]]:
    """For each function, the calls that one call of it makes to the others in the program."""
    edges: dict[Symbol, dict[Symbol, float]] = {
        symbol_of(number, graph): {} for number, graphs in enumerate(files) for graph in graphs
    }
    for number, graphs in enumerate(files):
        for graph in graphs:
            for name, count in graph.calls.items():
                # gcc compiles the "complete" constructor and destructor as aliases of the "base".
                names = (name, re.sub(r"([CD])1(?=[EIB])", r"\g<1>2", name))
                candidates = ((owner, spelling) for spelling in names for owner in (number, -1))
                if callee := next((symbol for symbol in candidates if symbol in edges), None):
                    edges[symbol_of(number, graph)][callee] = count
    return edges


def call_frequencies(
    edges: dict[Symbol, dict[Symbol, float]], entries: Iterable[Symbol]
) -> dict[Symbol, float]:
    """Calls flow down from the entries that nothing calls, and not round a recursion.

    A function that no entry leads to is left out.
    """
    called = {callee for caller in edges for callee in edges[caller] if callee != caller}
    frequencies: dict[Symbol, float] = {}
    finished: list[Symbol] = []
    for entry in sorted(entries, key=lambda symbol: (symbol[1] != "main", symbol in called)):
        if entry in frequencies:
            continue
        frequencies[entry] = 1.0
        path = [(entry, iter(edges[entry]))]
        while path:
            callee = next((symbol for symbol in path[-1][1] if symbol not in frequencies), None)
            if callee is None:
                finished.append(path.pop()[0])
            else:
                frequencies[callee] = 0.0
                path.append((callee, iter(edges[callee])))
    done = set()
    for caller in reversed(finished):
        done.add(caller)
        for callee, count in edges[caller].items():
            if callee not in done:
                total = frequencies[callee] + frequencies[caller] * count
                frequencies[callee] = min(total, _MOST_CALLS)
    return frequencies
