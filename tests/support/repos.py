"""Git repositories of made-up projects."""

import subprocess
from pathlib import Path

_SETTINGS = ("user.name=t", "user.email=t@localhost", "protocol.file.allow=always")


class Repo:
    def __init__(self, folder, *flags):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / ".git").exists():
            self.git("init", "-q", *flags)

    def git(self, *words):
        command = ["git", *(word for each in _SETTINGS for word in ("-c", each)), *words]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", "A change", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def add_submodule(self, other, path):
        self.git("submodule", "-q", "add", other.folder.as_uri(), path)
        self.git("submodule", "-q", "update", "--init", "--recursive")

    def clone(self, folder, *flags):
        self.git("clone", "-q", *flags, self.folder.as_uri(), str(folder))
        return Repo(folder)
