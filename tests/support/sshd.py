"""Real OpenSSH servers on 127.0.0.1, with keys of their own and no use of ~/.ssh.

with Sshd(folder, "lab1") as lab1, Sshd(folder, "lab2", ["MaxSessions 1"]) as lab2:
    config = write_ssh_config(folder, {"lab1": lab1, "lab2": lab2})
"""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

import psutil

USER = pwd.getpwuid(os.getuid()).pw_name
_LOGIN_SCRIPTS = [".bashrc", ".profile", ".zshenv", ".tcshrc", ".config/fish/config.fish"]


def find_sshd():
    return shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin:/sbin")


def can_set_password():
    """Whether a server can be given a password file of its own, in a mount namespace."""
    if os.getuid() != 0 or not (shutil.which("unshare") and shutil.which("openssl")):
        return False
    return subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


def make_key(path, kind="ed25519", passphrase=""):
    """A key pair at `path` and `path.pub`, unless it is there already."""
    if not path.exists():
        command = ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-a", "1", "-C", ""]
        size = ["-b", "2048"] if kind == "rsa" else []
        subprocess.run([*command, *size, "-f", path], check=True)
    return path


def public_key(path):
    return Path(f"{path}.pub").read_text().strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Sshd:
    """One server. All servers in a folder accept the same client key, `folder/client_key`.

    config: lines of sshd_config, which win over the defaults here.
    shell: a shell, such as tcsh or fish, that gets every command as a login shell would.
    login_script: the text of the account's start-up file, for whichever shell it has.
    password: the account's password on this server alone; see can_set_password.
    """

    def __init__(
        self, folder, name="sshd", config=(), *, shell=None, login_script=None, password=None
    ):
        self.folder = Path(folder).absolute() / f"{name}.sshd"
        self.home = self.folder / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.user = USER
        self.client_key = make_key(self.folder.parent / "client_key")
        self.host_key = make_key(self.folder / "host_key")
        self.authorized_keys = self.folder / "authorized_keys"
        self.authorized_keys.write_text(public_key(self.client_key) + "\n")
        self.port = None
        self.pid = None
        self._config = list(config)
        self._password = password
        self._process = None
        if shell:
            self._config.insert(0, f'ForceCommand exec {shell} -c "$SSH_ORIGINAL_COMMAND"')
            # Without this folder, fish starts a job that reads every manual page.
            (self.home / ".local/share/fish/generated_completions").mkdir(
                parents=True, exist_ok=True
            )
        if login_script:
            own = {"tcsh": [".tcshrc"], "fish": [".config/fish/config.fish"]}
            for script in own.get(Path(shell or "").name, _LOGIN_SCRIPTS):
                (self.home / script).parent.mkdir(parents=True, exist_ok=True)
                (self.home / script).write_text(login_script + "\n")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start listening. After stop(), it comes back on the same port with the same key."""
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        for _ in range(5):  # another process may take the port first
            port = self.port or free_port()
            if self._listen(port):
                self.port, self.pid = port, self._process.pid
                return self
        raise RuntimeError(f"sshd did not start:\n{self.log()}")

    def stop(self):
        """End the server and its connections. Commands that have detached live on."""
        if self._process is not None:
            connections = self.connections()
            self._process.kill()
            self._process.wait()
            self._process = None
            _kill(connections)

    def connections(self):
        """The server's own processes that serve connections."""
        found, parents = [], [psutil.Process(self._process.pid)]
        while parents:
            with contextlib.suppress(psutil.NoSuchProcess):
                children = parents.pop().children()
                for child in children:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        if child.name().startswith("sshd"):
                            found.append(child)
                            parents.append(child)
        return found

    def drop_connections(self):
        _kill(self.connections())

    def log(self):
        return (self.folder / "log").read_text()

    def logins(self):
        """How many logins it has accepted since it started."""
        return sum(
            line.startswith("Accepted ") and " for " in line and " from " in line
            for line in self.log().splitlines()
        )

    def known_hosts_line(self, port=None):
        return f"[127.0.0.1]:{port or self.port} {public_key(self.host_key)}"

    def _listen(self, port):
        defaults = [
            f"ListenAddress 127.0.0.1:{port}",
            f'HostKey "{self.host_key}"',
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            f'SetEnv "HOME={self.home}"',
            "PidFile none",
            "UsePAM no",
            "StrictModes no",
            "PermitRootLogin yes",
            "PermitUserRC no",
            f"PasswordAuthentication {'yes' if self._password else 'no'}",
            "KbdInteractiveAuthentication no",
        ]
        # sshd takes the first value of a setting, and a Match block runs to the end of the file.
        match = next(
            (i for i, line in enumerate(self._config) if line.startswith("Match ")),
            len(self._config),
        )
        lines = [*self._config[:match], *defaults, *self._config[match:]]
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
        command = [find_sshd() or "sshd", "-D", "-e", "-f", str(self.folder / "sshd_config")]
        if self._password:
            command = self._with_password(command)
        (self.folder / "log").write_text("")
        with open(self.folder / "log", "a") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            if "Server listening" in self.log():
                return True
            time.sleep(0.005)
        self._process.kill()
        self._process.wait()
        self._process = None
        return False

    def _with_password(self, command):
        hashed = subprocess.check_output(
            ["openssl", "passwd", "-6", "-stdin"], input=self._password, text=True
        ).strip()
        (self.folder / "shadow").write_text(f"{USER}:{hashed}:19000:0:99999:7:::\n")
        (self.folder / "pam.d").mkdir(exist_ok=True)
        (self.folder / "pam.d" / "sshd").write_text(
            "auth required pam_unix.so nodelay\n"
            "account required pam_permit.so\nsession required pam_permit.so\n"
        )
        mounts = "".join(
            f"mount --bind {shlex.quote(str(self.folder / name))} /etc/{name} && "
            for name in ("shadow", "pam.d")
        )
        private = ["unshare", "--mount", "--propagation", "private"]
        return [*private, "sh", "-c", mounts + 'exec "$@"', "sh", *command]


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def write_ssh_config(folder, hosts, *, extra="", known=True):
    """Write `folder/ssh_config` and `folder/known_hosts`, and return the first.

    hosts: a server, or a Relay in front of one, for each alias or Host pattern.
    extra: text for the top of the file, where it wins.
    known: whether known_hosts holds the servers' keys.
    """
    folder = Path(folder).absolute()
    lines = [extra]
    for alias, server in hosts.items():
        lines += [f"Host {alias}", "  HostName 127.0.0.1", f"  Port {server.port}"]
    lines += [
        "Host *",
        f"  User {USER}",
        f'  IdentityFile "{folder / "client_key"}"',
        "  IdentitiesOnly yes",
        "  IdentityAgent none",
        f'  UserKnownHostsFile "{folder / "known_hosts"}"',
        "  GlobalKnownHostsFile /dev/null",
        # The default of some versions, sntrup761, costs a tenth of a second a login.
        "  KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org",
    ]
    keys = {server.known_hosts_line() + "\n" for server in hosts.values()} if known else ()
    (folder / "known_hosts").write_text("".join(sorted(keys)))
    (folder / "ssh_config").write_text("\n".join(lines) + "\n")
    return folder / "ssh_config"
