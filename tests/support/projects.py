"""Small projects of common kinds. In each, the revision v1 prints 1, and HEAD prints 2.

Each function makes the repository `r` in a folder, and returns the keys that a user would write.
"""

import harness
from tests.support.programs import require
from tests.support.repos import Repo

_MAIN = '#include <stdio.h>\nint value(void);\nint main(void) { printf("%d\\n", value()); }\n'
# Like setuptools-scm, it fails without git's answer. It needs nothing from the network.
_BACKEND = """
import subprocess, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    described = subprocess.check_output(["git", "describe", "--long", "--dirty"], text=True)
    tag, distance, _ = described.strip().split("-")
    name = f"prog-{tag[1:]}.{distance}"
    with zipfile.ZipFile(f"{wheel_directory}/{name}-py3-none-any.whl", "w") as wheel:
        wheel.write("src/prog.py", "prog.py")
        about = f"Metadata-Version: 2.1\\nName: prog\\nVersion: {name[5:]}\\n"
        wheel.writestr(f"{name}.dist-info/METADATA", about)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{name}.dist-info/entry_points.txt", "[console_scripts]\\nprog=prog:main")
        wheel.writestr(f"{name}.dist-info/RECORD", "")
    return f"{name}-py3-none-any.whl"
"""


def _two_revisions(folder, files, name, text):
    repo = Repo(folder / "r")
    repo.commit(files | {name: text % 1})
    repo.git("tag", "-am", "First", "v1")
    repo.commit({name: text % 2})


def make(folder):
    require("make"), require("gcc")
    rules = "prog: main.o value.o\n\tgcc -o $@ $^\nvalue.c: value.in\n"
    rules += "\tsed 's/.*/int value(void) { return &; }/' $< > $@\n"
    _two_revisions(folder, {"Makefile": rules, "main.c": _MAIN}, "value.in", "%d\n")
    return {"build": "make", "command": "./prog"}


def cmake(folder):
    require("cmake"), require("make"), require("gcc")
    lib, repo, text = Repo(folder / "lib"), Repo(folder / "r"), "int value(void) { return %d; }\n"
    lib.commit({"CMakeLists.txt": "add_library(value value.c)\n", "value.c": text % 1})
    repo.add_submodule(lib, "lib")
    rules = (
        "cmake_minimum_required(VERSION 3.10)\nproject(prog C)\n"
        "execute_process(COMMAND git submodule update --init WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}"
        " COMMAND_ERROR_IS_FATAL ANY)\n"
        "add_subdirectory(lib)\nadd_executable(prog main.c)\ntarget_link_libraries(prog value)\n"
    )
    repo.commit({"CMakeLists.txt": rules, "main.c": _MAIN})
    repo.git("tag", "v1")
    lib.commit({"value.c": text % 2})
    repo.git("-C", "lib", "pull", "-q")
    repo.commit()
    return {"build": "cmake -B build && cmake --build build", "command": "build/prog"}


def cargo(folder):
    """With a target folder that all builds share, as a login's settings may ask for."""
    require("cargo")
    files = {"Cargo.toml": '[package]\nname = "prog"\nversion = "0.1.0"\nedition = "2018"\n'}
    _two_revisions(folder, files, "src/main.rs", 'fn main() { println!("%d"); }\n')
    build = 'cargo build -q --offline && cp "$CARGO_TARGET_DIR/debug/prog" .'
    return {
        "env": {"CARGO_TARGET_DIR": str(folder / "target")},
        "build": build,
        "command": "./prog",
    }


def python(folder):
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": system, "backend.py": _BACKEND}
    _two_revisions(folder, files, "src/prog.py", "def main():\n    print(%d)\n")
    return {
        "setup": "{python} -m venv venv",
        "build": "venv/bin/pip install -q --no-index --disable-pip-version-check .",
        "command": "venv/bin/prog",
    }


PROJECTS = [make, cmake, cargo, python]


def assert_each_side_runs_its_own_code(lab, project, **machine):
    benchmark = {
        "name": "w",
        "revisions": {"repo": "r", "list": ["v1", "HEAD"]},
        "metrics": {"v": {"regex": r"(\d+)"}},
        **project(lab.folder),
    }
    lab.write(benchmark, [lab.machine("a", **machine)], repeats=2)
    harness.run(lab.inventory)
    found = sorted(
        (row["revision"], float(row["v"] or 0), row["trial.error"]) for row in lab.rows()
    )
    assert found == [("HEAD", 2, "")] * 2 + [("v1", 1, "")] * 2
