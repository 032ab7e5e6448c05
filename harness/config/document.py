"""YAML files whose scalars stay text, and whose mistakes are reported with their line."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from harness.config.data import Data, label
from harness.errors import InputError

Place = tuple[str | int, ...]
Schema = TypeVar("Schema", bound=BaseModel)

MOST_BYTES = 1_000_000
_MOST_VALUES = 250_000
_MOST_DEPTH = 20
_BRACES = "put quotes around a value that starts with { or holds ': ', as in \"{level}\""
_STANDARD_TAG = "tag:yaml.org,2002:"
_EXPECTED = {
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number without a unit, such as 60 or 0.5",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a mapping, such as {key: value}",
    "model_type": "a mapping, such as {key: value}",
}


class Null(str):
    """A bare `null` or `~`. As a level it is that text; as a key's value it is no value."""


def is_absent(value: object) -> bool:
    return value is None or isinstance(value, Null)


def _plain(value: Any) -> Any:
    """What Python has beyond JSON: paths, ranges, numpy's numbers and other mappings."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value[:_MOST_VALUES])
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is no value; use text, numbers, lists and dicts")


def _read(data: Data) -> bytes:
    """A mapping is written as YAML, so that it passes the same checks as a file."""
    try:
        if isinstance(data, Mapping):
            texts = json.loads(json.dumps(data, default=_plain), parse_int=str, parse_float=str)
            return yaml.safe_dump(texts, sort_keys=False).encode()
        with open(data, "rb") as file:
            return file.read(MOST_BYTES + 1)
    except (OSError, TypeError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{label(data)}: cannot be read: {reason}") from error


class Document:
    def __init__(self, data: Data) -> None:
        self.is_file = not isinstance(data, Mapping)
        self.path = path = Path(label(data))
        self._lines: dict[Place, int] = {(): 1}
        self._values = 0
        content = _read(data)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path}: is over the limit of {MOST_BYTES:,} bytes for a YAML file")
        try:
            root = yaml.compose(content, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from error
        except RecursionError as error:
            raise self.error((), "brackets are nested too deeply; close them") from error
        except (yaml.YAMLError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{path}: is not YAML text ({reason}); save it as UTF-8") from error
        if not isinstance(root, yaml.MappingNode):
            raise self.error((), "expected lines of 'key: value'")
        self.data: dict[str, Any] = self._convert(root, ())

    def error(self, place: Place, message: str) -> InputError:
        known = place
        while known not in self._lines:
            known = known[:-1]
        keys = ".".join(key for key in place if isinstance(key, str))
        line = f":{self._lines[known]}" if self.is_file else ""
        return InputError(f"{self.path}{line}: {keys + ': ' if keys else ''}{message}")

    def resolve(self, path: str) -> Path:
        return self.path.absolute().parent / os.path.expanduser(path)

    def validate(self, schema: type[Schema], value: object, place: Place = ()) -> Schema:
        try:
            return schema.model_validate(value)
        except ValidationError as error:
            # A mistyped key also makes the right one missing, and is the better thing to report.
            problems = sorted(error.errors(), key=lambda problem: problem["type"] == "missing")
            messages = [
                str(self.error((*place, *problem["loc"]), _explain(dict(problem))))
                for problem in problems[:10]
            ]
            raise InputError("\n".join(messages)) from None

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        problem = error.problem or ""
        lines = mark.buffer.splitlines() if mark and mark.buffer else []
        if "'\\t'" in problem:
            fix = "use spaces, not tabs"
        elif mark and "\u00a0" in "".join(lines[max(mark.line - 1, 0) : mark.line + 1]):
            fix = "this line or the one above has a no-break space; type a plain one"
        elif "escape" in problem:
            fix = "use single quotes around text with backslashes"
        elif "another document" in problem:
            fix = "remove this '---'"
        elif "alias" in f"{problem} {error.context}" or "any token" in problem:
            fix = "put quotes around a value that starts with *, &, %, @ or `"
        elif "but got '['" in problem:
            fix = "inside [...] or {...}, put quotes around a range such as 'node[1-4]'"
        else:
            fix = f"check the indentation and the closing brackets, and {_BRACES}"
        return InputError(f"{self.path}:{mark.line + 1 if mark else 1}: {problem}; {fix}")

    def _convert(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1 + len(node.value) // 50
        if self._values > _MOST_VALUES or len(place) > _MOST_DEPTH:
            limits = f"over {_MOST_VALUES:,} values or {_MOST_DEPTH} levels deep"
            raise self.error(place[:1], f"is {limits}, with its aliases written out; shorten it")
        if not node.tag.startswith(_STANDARD_TAG):
            raise self.error(place, "YAML takes a leading ! for a tag; put quotes around the value")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if found := re.search("[\0\ud800-\udfff]", node.value):
            raise self.error(place, f"text cannot hold the character {found[0]!a}; remove it")
        if node.tag == _STANDARD_TAG + "null":
            return Null(node.value) if node.value else None
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, f"a key must be text; {_BRACES}")
            here = (*place, key.value)
            first = self._lines.get(here)
            self._lines[here] = key.start_mark.line + 1
            if key.value in own:
                raise self.error(here, f"repeated key (first on line {first}); keep one of them")
            self._convert(key, here)
            converted = self._convert(value, here)
            if key.tag != _STANDARD_TAG + "merge":
                own[key.value] = converted
                continue
            for base in converted if isinstance(converted, list) else [converted]:
                if not isinstance(base, dict):
                    raise self.error(here, "expected an alias of a mapping, such as *common")
                merged = base | merged
        return merged | own


def _explain(problem: dict[str, Any]) -> str:
    kind, given = problem["type"], problem["input"]
    if kind == "missing":
        return f"is missing; add '{problem['loc'][-1]}:'"
    if kind in _EXPECTED:
        # The value itself is shown only where it cannot be a secret.
        shown = repr(given) if kind.endswith("_parsing") else None
        kinds: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}
        message = f"expected {_EXPECTED[kind]}, not {shown or kinds.get(type(given), 'nothing')}"
        return f"{message}; {_BRACES}" if kind == "string_type" and type(given) is dict else message
    return str(problem["msg"]).removeprefix("Value error, ").replace("Input should", "must")
