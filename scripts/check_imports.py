"""Checks what each folder imports: check_imports.py PROJECT. Exits with 1 if a rule is broken."""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

# A part of a package imports only from the rows below its own. The first row holds the public
# import paths. Within the last, parts may import each other.
LAYERS = {
    "harness": (
        ("__init__", "__main__"),
        ("cli",),
        ("reporting",),
        ("campaign", "platform"),
        ("analysis", "importing"),
        ("config",),
        ("designs", "remote"),
        ("store", "formats"),
        ("benchmark",),
        ("errors", "text", "version"),
    ),
    "models": (
        ("__init__",),
        ("recommend", "evaluation", "adaptive", "platform"),
        ("history", "why"),
        ("compare",),
        ("methods", "whole_lab"),
        ("cart",),
        ("joint", "tuning"),
        ("lab",),
        ("accuracy", "failures", "conditions", "spaces"),
        ("measurements", "limits", "designs"),
        ("cells",),
        ("evidence", "outcomes", "orthogonal"),
        ("levels",),
        ("arrays", "errors", "progress", "threads"),
    ),
}
ONLY_IN = {"sqlite3": "store", "typer": "cli", "rich": "cli"}

_ROWS = {
    package: {part: row for row, parts in enumerate(rows) for part in parts}
    for package, rows in LAYERS.items()
}
_PACKAGES = ("agent", "harness", "models")
_NOT_SHIPPED = {"evaluation", "scripts", "tests"}
_SINCE_PYTHON_37 = (
    *("__future__.annotations", "annotationlib", "compression", "contextvars", "dataclasses"),
    *("graphlib", "importlib.metadata", "importlib.resources", "tomllib", "zoneinfo"),
)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_in_python_36(name: str) -> bool:
    is_new = any(f"{name}.".startswith(f"{new}.") for new in _SINCE_PYTHON_37)
    return _top(name) in sys.stdlib_module_names and not is_new


RULES: dict[str, tuple[str, Callable[[str], bool]]] = {
    "agent": (
        "only Python 3.6's standard library and psutil",
        lambda name: _is_in_python_36(name) or _top(name) in ("agent", "psutil"),
    ),
    "benchmarks": ("only Python 3.6's standard library", _is_in_python_36),
    "models": (
        "no other folder of the project",
        lambda name: _top(name) not in {"agent", "benchmarks", "harness", *_NOT_SHIPPED},
    ),
    "harness": (
        "only agent and models from the project",
        lambda name: _top(name) not in {"benchmarks", *_NOT_SHIPPED},
    ),
    "tests": ("nothing of evaluation/, which imports it", lambda name: _top(name) != "evaluation"),
}


@dataclass(frozen=True)
class Module:
    path: Path
    package: str
    tree: ast.Module

    @property
    def name(self) -> str:
        return self.package if self.path.stem == "__init__" else f"{self.package}.{self.path.stem}"

    def imports(self) -> Iterator[tuple[int, str]]:
        """Lines and absolute names, also of the imports inside functions."""
        for node in ast.walk(self.tree):
            match node:
                case ast.Import(names=names):
                    yield from ((node.lineno, alias.name) for alias in names)
                case ast.ImportFrom(module=module, names=names, level=level):
                    origin = resolve_name("." * level + (module or ""), self.package)
                    yield from ((node.lineno, f"{origin}.{alias.name}") for alias in names)
                case ast.Call(
                    func=ast.Name(id=called) | ast.Attribute(attr=called),
                    args=[ast.Constant(value=str(name)), *rest],
                ) if called in ("__import__", "import_module"):
                    given = [*rest, *(keyword.value for keyword in node.keywords)]
                    anchor = getattr(given[0], "value", None) if given else None
                    yield node.lineno, resolve_name(name, anchor or self.package)


def _part(name: str) -> str:
    """The folder or loose module of a package that holds `name`."""
    return [*name.split("."), "__init__"][1]


def _layer_rule(package: str, part: str, name: str) -> str:
    """The rule that this part of a package breaks by importing `name`, if any."""
    if package == "harness" and ONLY_IN.get(_top(name), part) != part:
        return f"only harness/{ONLY_IN[_top(name)]} may"
    if part == "reporting" and _top(name) == "models":
        return "harness/reporting only draws; ask the models in harness/analysis"
    rows = _ROWS[package]
    if _top(name) != package or not rows[part] or _part(name) == part:
        return ""
    # What is in no row is a name that __init__.py offers.
    row = rows.get(_part(name), 0)
    if row > rows[part] or row == rows[part] == len(LAYERS[package]) - 1:
        return ""
    return f"{package}/{part} may import only from the layers below its own"


def forbidden_imports(module: Module) -> Iterator[str]:
    folder, part = _top(module.name), _part(module.name)
    rule, is_allowed = RULES[folder]
    if folder in _ROWS and part not in _ROWS[folder]:
        yield f"{module.path}: {folder}/{part} is in no layer; move it, or add it to LAYERS"
        return
    for line, name in module.imports():
        if not is_allowed(name):
            yield f"{module.path}:{line}: imports {name}, but {folder}/ may import {rule}"
        elif folder in _ROWS and (broken := _layer_rule(folder, part, name)):
            yield f"{module.path}:{line}: imports {name}, but {broken}"


def cycles(modules: list[Module]) -> Iterator[str]:
    graph: dict[str, list[str]] = {module.name: [] for module in modules}
    for module in modules:
        names = {name if name in graph else name.rpartition(".")[0] for _, name in module.imports()}
        graph[module.name] = sorted(names & graph.keys() - {module.name})
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            yield f"these import each other in a circle: {' -> '.join(circle)}"
            graph[circle[0]].remove(circle[1])


def name_clashes(modules: list[Module]) -> Iterator[str]:
    homes = defaultdict(list)
    for module in modules:
        for node in module.tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module.name)
    for name, found in sorted(homes.items()):
        if len(found) > 1:
            yield f"several classes are called {name}: in {', '.join(found)}"


def violations(project: Path) -> Iterator[str]:
    modules = []
    for folder in RULES:
        if not (paths := sorted((project / folder).rglob("*.py"))):
            yield f"{project / folder} has no Python files; name the project's top folder"
        for path in paths:
            package = ".".join(path.parent.relative_to(project).parts)
            modules.append(Module(path, package, ast.parse(path.read_bytes(), path)))
    for module in modules:
        yield from forbidden_imports(module)
    shipped = [module for module in modules if _top(module.name) in _PACKAGES]
    yield from cycles(shipped)
    yield from name_clashes(shipped)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
