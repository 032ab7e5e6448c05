"""The first code to run on a machine: makes the private folder and finds the agent in it.

It is sent on every connection, so it stands alone and stays short.
"""

import errno
import json
import os
import stat
import sys
from typing import Any, Dict, Tuple


def private_folder(place: str) -> str:
    """The product's own folder inside `place`, closed to other users."""
    place = os.path.abspath(os.path.expandvars(os.path.expanduser(place)))
    os.makedirs(place, 0o700, exist_ok=True)
    folder = os.path.join(place, f"harness-{os.getuid()}")
    if os.stat(place).st_uid not in (0, os.getuid()):
        raise OSError(errno.EPERM, "it belongs to another user", place)
    os.makedirs(folder, 0o700, exist_ok=True)
    status = os.lstat(folder)
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EPERM, "it is a link or belongs to another user", folder)
    if status.st_mode & 0o077:
        os.chmod(folder, 0o700)
    return os.path.realpath(folder)


def _exchange(reply: Dict[str, Any]) -> Any:
    print(json.dumps(reply), flush=True)
    return json.loads(sys.stdin.buffer.readline() or sys.exit())


def _is_whole(path: str, size: int) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) == size


def boot(request: Dict[str, Any]) -> Tuple[str, str]:
    """Returns the private folder and the agent's, which can then be imported."""
    try:
        root = private_folder(request["workdir"])
        code = os.path.join(root, "agents", request["hash"])
        if not all(_is_whole(os.path.join(code, name), size) for name, size in request["sizes"]):
            os.makedirs(os.path.join(code, "agent"), exist_ok=True)
            for name, text in _exchange({"ready": False}).items():
                partial = os.path.join(code, os.urandom(8).hex())
                with open(partial, "wb") as file:
                    file.write(text.encode())
                os.rename(partial, os.path.join(code, name))
    except OSError as error:
        kind = "full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "machine"
        place = error.filename or request["workdir"]
        message = f"cannot use the workdir {place}: {error.strerror}; mend it or set 'workdir:'"
        _exchange({"error": message, "kind": kind})
        sys.exit()
    sys.path.insert(0, code)
    return root, code
