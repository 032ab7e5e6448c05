"""Installs the project as users do, and runs it outside the checkout: check_installs.py PROJECT.

A wheel gets the lowest declared version of each dependency, and a git URL gets the newest.
Both hold the last commit, without uncommitted changes.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

PACKAGES = ("agent", "benchmarks", "harness", "models")
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")

# Each command, and a pattern that its output must hold. The first two use what `init` wrote.
STEPS = (
    ("run inventory.yaml", r"here +done"),
    ("show inventory.yaml", r"(?s)sqlite.*xz|xz.*sqlite"),
    ("run lab.yaml", r"here +done"),
    ("show lab.yaml -b nap", r"48/96"),
    ("predict lab.yaml -b nap --target here", r"größer"),
    ("recommend lab.yaml -b nap", r"lowest time_s"),
    ("compare lab.yaml -b nap --base revision=1 --new revision=6", r"is worse"),
    ("history lab.yaml -b nap --threshold 50%", r"there is 1 change"),
    ("evaluate lab.yaml -b nap --method cart --draws 2", r"\ncart +here"),
    ("export lab.yaml -b nap -o nap.parquet", r"wrote 144 trials"),
    ("import nap.parquet --store copy.db", r"nap: added 144 trials"),
    ("export copy.db", r",größer,"),
    ("report lab.yaml -o report.html", r"wrote report.html"),
    ("platform metrics main.c main.cpp", r"2 functions in 2 files"),
)

# Half of the configurations stay unmeasured, and revision 4 makes all of them slower.
NAP = {
    "name": "nap",
    "options": {
        "revision": [1, 2, 3, 4, 5, 6],
        **{name: [0, 1] for name in "abc"},
        "d": {"klein": "0", "größer": "1"},
    },
    "conditions": ["revision"],
    "design": {"fractional": 4},
    "shell": True,
    "command": "sleep 0.0$((10 + 40 * ({revision} > 3) + 4 * {a} + {b} + {c} + {d}))",
}


def call(*words: str | Path, cwd: Path) -> str:
    """Both outputs of a command that must succeed."""
    # With PYTHONPATH, a file that the install lacks could be found in the checkout.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        words,
        cwd=cwd,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    if done.returncode:
        sys.exit(f"{done.stdout}`{shlex.join(map(str, words))}` ended with {done.returncode}")
    return done.stdout


def lowest_versions(pyproject: str) -> list[str]:
    pins = []
    for requirement in tomllib.loads(pyproject)["project"]["dependencies"]:
        if not (bound := re.match(r"([\w.-]+)>=([\d.]+)", requirement)):
            sys.exit(f"pyproject.toml: write {requirement!r} as NAME>=VERSION")
        pins.append(f"{bound[1]}=={bound[2]}")
    return pins


def check_content(wheel: Path, project: Path) -> None:
    """It must hold every committed file of the packages, assets included, and nothing else."""
    listed = call("git", "ls-tree", "-r", "--name-only", "HEAD", *PACKAGES, cwd=project)
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    if wrong := packed ^ set(listed.splitlines()):
        lines = (f"{'stray' if name in packed else 'missing'}: {name}" for name in sorted(wrong))
        sys.exit("\n".join([f"{wheel.name} does not match the packages", *lines]))
    print(f"{wheel.name} holds the packages' {len(packed)} files, and no others")


def check_install(folder: Path, *requirements: str | Path) -> None:
    print("pip install", *requirements, flush=True)
    folder.mkdir()
    call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    call(*PIP, "--python", "venv", "install", "--no-compile", *requirements, cwd=folder)
    harness = folder / "venv/bin/harness"
    call(harness, "init", cwd=folder)
    write_inputs(folder)
    for command, expected in STEPS:
        print("  harness", command, flush=True)
        printed = call(harness, *command.split(), cwd=folder)
        if not re.search(expected, printed) or re.search(r"\wWarning: |Traceback", printed):
            sys.exit(f"{printed}expected {expected!r}, and no warning or traceback from Python")


def write_inputs(folder: Path) -> None:
    workdir = str(folder / "work")
    starter = (folder / "inventory.yaml").read_text().replace("random: 20", "random: 1")
    starter = starter.replace("local: true", f"local: true\n    workdir: {json.dumps(workdir)}")
    (folder / "inventory.yaml").write_text(starter)
    machine = {"name": "here", "local": True, "workdir": workdir}
    (folder / "lab.yaml").write_text(json.dumps({"machines": [machine], "benchmarks": [NAP]}))
    for name in ("main.c", "main.cpp"):
        (folder / name).write_text("int main(void) { return 0; }\n")


def main(project: Path) -> None:
    url = f"git+{project.as_uri()}@{call('git', 'rev-parse', 'HEAD', cwd=project).strip()}"
    lowest = lowest_versions(call("git", "show", "HEAD:pyproject.toml", cwd=project))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call(*PIP, "wheel", "--no-deps", url, cwd=folder)
        (wheel,) = folder.glob("*.whl")
        check_content(wheel, project)
        check_install(folder / "lowest", wheel, *lowest)
        check_install(folder / "newest", url)
    print("Both installs work.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
