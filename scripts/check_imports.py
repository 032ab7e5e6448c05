"""Checks what each folder imports: check_imports.py PROJECT. Exits with 1 if a rule is broken."""

import ast
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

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
}


def imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Also those inside functions. A relative import cannot leave its folder."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from ((node.lineno, alias.name) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=0):
                yield from ((node.lineno, f"{module}.{alias.name}") for alias in names)
            case ast.Call(
                func=ast.Name(id=called) | ast.Attribute(attr=called),
                args=[ast.Constant(value=str(name)), *_],
            ) if called in ("__import__", "import_module"):
                yield node.lineno, name


def violations(project: Path) -> Iterator[str]:
    for folder, (rule, is_allowed) in RULES.items():
        if not (paths := sorted((project / folder).rglob("*.py"))):
            yield f"{project / folder} has no Python files; name the project's top folder"
        for path in paths:
            for line, name in imports(ast.parse(path.read_bytes(), path)):
                if not is_allowed(name):
                    yield f"{path}:{line}: imports {name}, but {folder}/ may import {rule}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
