"""A benchmark's environment, and whether the machine has the programs that it needs."""

import os
import shutil
import subprocess
import sys
from typing import Dict, List, Optional

from agent.layout import remove_tree
from agent.masking import Mask, masking, secrets_of
from agent.names import (
    ENV_VARIABLE,
    FUNCTIONS_VARIABLE,
    INIT_VARIABLE,
    LOCALE_VARIABLE,
    LOGIN_VARIABLE,
    PYTHON_MARK,
    PYTHON_VARIABLE,
    Json,
    Wiped,
)
from agent.output import Capture
from agent.processes import kill
from agent.records import SentFile, Tools

_VERSION_TIMEOUT_S = 60
_VERSION_BYTES = 4096


def environment(*layers: Dict[str, str]) -> Dict[str, str]:
    """The login's environment as it was before the agent started, with the layers on top."""
    env = dict(os.environ)
    for name in (ENV_VARIABLE, INIT_VARIABLE, LOGIN_VARIABLE):
        env.pop(name, None)
    for function in filter(None, env.pop(FUNCTIONS_VARIABLE, "").split("\1")):
        name, _, body = function.partition("=")
        env.setdefault(name, body)
    if LOCALE_VARIABLE in env:
        env["LC_ALL"] = env.pop(LOCALE_VARIABLE)
        if not env["LC_ALL"]:
            del env["LC_ALL"]
    env[PYTHON_VARIABLE] = sys.executable
    for layer in layers:
        env.update({name: with_python(value) for name, value in layer.items()})
    return env


def mask_of(*layers: Dict[str, str]) -> Mask:
    return masking(secrets_of(os.environ.get(INIT_VARIABLE, ""), os.environ), *layers)


def with_python(word: str) -> str:
    return word.replace(PYTHON_MARK, sys.executable)


def _link_files(files: List[SentFile], root: str, folder: str) -> None:
    for file in files:
        source = os.path.join(root, "cache", file.sha256)
        target = os.path.join(folder, file.name)
        if not os.path.exists(source):
            raise Wiped
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.symlink(source, target)
    for file in files:
        short = os.path.join(folder, os.path.basename(file.name))
        if file.by_base_name and not os.path.lexists(short):
            os.symlink(file.name, short)


def inspect(tools: Tools, env: Dict[str, str], root: str, mask: Mask) -> Json:
    """`missing` programs and the `version`, as seen from a folder with the benchmark's files."""
    folder = os.path.join(root, "inspect-" + os.urandom(6).hex())
    os.mkdir(folder)
    try:
        _link_files(tools.files, root, folder)
        missing = [
            name
            for name in map(with_python, tools.requires)
            if not shutil.which(
                os.path.join(folder, name) if "/" in name else name, path=env.get("PATH")
            )
        ]
        version = None if missing else read_version(tools.version, env, folder, mask)
        return {"missing": missing, "version": version}
    finally:
        remove_tree(folder)


def read_version(
    script: Optional[str], env: Dict[str, str], folder: str, mask: Mask
) -> Optional[str]:
    """None if there is no such program. Other failures count: many programs print and fail."""
    if not script:
        return None
    output = Capture(folder)
    try:
        child = subprocess.Popen(
            ["/bin/sh", "-c", script],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output.descriptor,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            code = child.wait(_VERSION_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            code = 127
        kill(-child.pid)
        child.wait()
        # Masked before it is cut short, which could leave a part of a secret.
        text = mask(os.pread(output.descriptor, 16 * _VERSION_BYTES, 0).decode(errors="replace"))
        text = text.encode()[:_VERSION_BYTES].decode(errors="replace")
        return None if code in (126, 127) else text.strip().replace(folder, ".")
    finally:
        output.close()
