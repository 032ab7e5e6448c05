"""The result files of other benchmark tools. Each module turns one into `ToolResult`s."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from harness.errors import InputError
from harness.formats.tables import TextTable
from harness.formats.tools import go, google_benchmark, hyperfine, jmh, pyperf, pytest_benchmark
from harness.formats.tools.table import ToolTable


class JsonTool(NamedTuple):
    name: str
    is_own: Callable[[dict[str, Any]], bool]
    """Judges by the file's first object."""
    read: Callable[[Path, Any], ToolTable]
    is_list: bool = False
    """Whether `read` takes all of the file's objects, and not its only one."""


_JSON_TOOLS = (
    JsonTool("hyperfine", hyperfine.is_own, hyperfine.read),
    JsonTool("Google Benchmark", google_benchmark.is_own, google_benchmark.read),
    JsonTool("pytest-benchmark", pytest_benchmark.is_own, pytest_benchmark.read),
    JsonTool("pyperf", pyperf.is_own, pyperf.read),
    JsonTool("JMH", jmh.is_own, jmh.read, is_list=True),
    JsonTool("go test", go.is_event, go.read_events, is_list=True),
)


_CSV_TOOLS = (
    (hyperfine.is_own_csv, hyperfine.read_csv),
    (google_benchmark.is_own_csv, google_benchmark.read_csv),
    (pytest_benchmark.is_own_csv, pytest_benchmark.read_csv),
    (jmh.is_own_csv, jmh.read_csv),
)
_CSV_TIMES = ("time_s", "mean", "time_wall_clock_mean", "real_time", "cpu_time", "score")


def read_tool_csv(table: TextTable, time_column: str) -> TextTable:
    """The table as it is, if no known tool wrote it or if another of its columns is the time."""
    names = {name.lower().replace(" ", "_") for name in table.header}
    if time_column.lower() not in _CSV_TIMES or {"time_s", "export.options"} & names:
        return table
    return next((read(table) for is_own, read in _CSV_TOOLS if is_own(names)), table)


def read_tool_json(path: Path, first: object, rest: Iterable[object]) -> ToolTable | None:
    """None, with `rest` unread, if no known tool wrote the file."""
    tool = next((t for t in _JSON_TOOLS if isinstance(first, dict) and t.is_own(first)), None)
    if tool is None:
        return None
    objects = [first, *rest]
    if len(objects) > 1 and not tool.is_list:
        raise InputError(f"{path} joins several of {tool.name}'s files; import each by itself")
    try:
        return tool.read(path, objects if tool.is_list else first)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path} is not {tool.name}'s JSON: {where}: {problem['msg']}") from error
