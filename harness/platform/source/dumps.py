"""Reads gcc's call-graph file and its dump of basic blocks into graph metrics."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_NODE = re.compile(r'node: \{ title: "(.*?)" label: ".*?\\n(.*):(\d+):(\d+)" \}')
_FUNCTION = re.compile(r";; Function (.*) \(\*?(\S+), funcdef_no=")
_BLOCK = re.compile(r";; +basic block (\d+), loop depth (\d+)(?:, count (\d+))?")
_EDGE = re.compile(r";; +(?:(pred|succ): +)?(ENTRY|EXIT|\d+)\b(?:.*?count:(\d+))?")
_LOOP = re.compile(r";; +header ([1-9]\d*),")
_CALL = re.compile(r"  (?:.*? = )?\*?([\w.$]+) \(")
_REGISTER = re.compile(r"  (?:# )?[\w.$]*_\d+ =")
_NOT_STATEMENTS = ("  else", "  goto <bb", "   ", "  #", "  //")


@dataclass(frozen=True)
class Graph:
    """A function as gcc compiled it. `calls` has the estimated calls of each symbol, per call."""

    symbol: str
    name: str
    file: str
    line: int
    column: int
    local: bool
    metrics: dict[str, float]
    calls: dict[str, float]


@dataclass
class _Block:
    number: int
    depth: int
    count: int
    predecessors: int = 0
    successors: int = 0
    back_edges: int = 0
    entered: int | None = None
    statements: list[str] = field(default_factory=list)


def read_graphs(call_graph: str, dump: Iterable[str]) -> list[Graph]:
    places = {}
    for title, file, line, column in _NODE.findall(call_graph):
        unit, _, symbol = title.rpartition(":")
        places[symbol.lstrip("*")] = (file, int(line), int(column), bool(unit))
    graphs = []
    for name, symbol, lines in _sections(dump):
        blocks = _blocks(lines)
        if symbol in places and blocks:
            headers = {int(match[1]) for line in lines if (match := _LOOP.match(line))}
            graphs.append(Graph(symbol, name, *places[symbol], *_measure(blocks, headers)))
    return graphs


def _sections(dump: Iterable[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each function's lines. Its header comes twice, the loops first and then the blocks."""
    name = symbol = ""
    lines: list[str] = []
    for line in dump:
        match = _FUNCTION.match(line)
        if match and match[2] != symbol:
            yield name, symbol, lines
            name, symbol, lines = match[1], match[2], []
        lines.append(line)
    yield name, symbol, lines


def _blocks(lines: Sequence[str]) -> list[_Block]:
    """The blocks of the last listing of the body, which is the graph after the pass."""
    start = next((at for at in reversed(range(len(lines))) if lines[at] == "{\n"), len(lines))
    blocks: list[_Block] = []
    side = ""
    for line in lines[start:]:
        if line == "}\n":
            break
        if match := _BLOCK.match(line):
            blocks.append(_Block(int(match[1]), int(match[2]), int(match[3] or 0)))
        elif not blocks:
            continue
        elif match := _EDGE.match(line):
            side = match[1] or side
            if side == "pred":
                blocks[-1].predecessors += 1
                if match[2] == "ENTRY":
                    blocks[-1].entered = int(match[3] or 0)
            else:
                blocks[-1].successors += 1
                blocks[-1].back_edges += "DFS_BACK" in line
        elif line.startswith("  "):
            blocks[-1].statements.append(line)
    return blocks


def _measure(blocks: list[_Block], headers: set[int]) -> tuple[dict[str, float], dict[str, float]]:
    entered = next((block.entered for block in blocks if block.entered is not None), 0)
    # gcc gives no counts to a function that it expects never to run, such as one that only exits.
    frequencies = [block.count / entered if entered else 1.0 for block in blocks]
    calls: dict[str, float] = defaultdict(float)
    statements = registers = 0
    for block, frequency in zip(blocks, frequencies, strict=True):
        for line in block.statements:
            registers += bool(_REGISTER.match(line))
            if line.startswith(_NOT_STATEMENTS) or "{CLOBBER" in line:
                continue
            statements += 1
            if (call := _CALL.match(line)) and call[1] not in ("if", "switch"):
                calls[call[1]] += frequency
    metrics: dict[str, float] = {
        "nodes": len(blocks) + 2,
        "edges": sum(block.successors for block in blocks) + 1,
        "record_count": statements,
        "registers": registers,
    }
    measures: dict[str, Sequence[float]] = {
        "back_edges": [block.back_edges for block in blocks],
        "freq": frequencies,
        "loop_depth": [block.depth for block in blocks],
        "loops": [int(block.number in headers) for block in blocks],
        "num_pred": [block.predecessors for block in blocks],
        "num_succ": [block.successors for block in blocks],
    }
    for name, values in measures.items():
        mean = sum(values) / len(values)
        metrics[f"{name}_max"] = max(values)
        metrics[f"{name}_mean"] = mean
        metrics[f"{name}_sdev"] = math.sqrt(sum((v - mean) ** 2 for v in values) / len(values))
        metrics[f"{name}_sum"] = sum(values)
    return metrics, dict(calls)
