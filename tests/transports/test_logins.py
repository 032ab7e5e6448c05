import base64
import contextlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from paramiko import Message

from harness.remote.transports.base import Address
from harness.remote.transports.prompts import Dialogue, Prompts
from harness.remote.transports.ssh_config import SshConfig
from tests.support.programs import require, unavailable
from tests.support.sshd import USER, can_set_password, make_key, public_key

PASSWORD = "correct hörse $HOME 'staple'"
NO_KEYS = "PubkeyAuthentication no"
METHODS = {
    "password": [NO_KEYS],
    "keyboard-interactive": [
        NO_KEYS,
        "UsePAM yes",
        "KbdInteractiveAuthentication yes",
        "PasswordAuthentication no",
    ],
    "key and password": ["AuthenticationMethods publickey,password"],
}


def run_all(lab, hosts):
    with ThreadPoolExecutor(len(hosts)) as pool:
        return list(pool.map(lab.run, hosts))


def server_for(lab, key):
    server = lab.server()
    server.authorized_keys.write_text(public_key(key) + "\n")
    return server


def password_server(lab, name="a", method="password", password=PASSWORD):
    if not can_set_password():
        unavailable("a private password file needs root and a mount namespace")
    return lab.server(name, METHODS[method], password=password)


@contextlib.contextmanager
def agent(socket, *keys):
    command = [require("ssh-agent"), "-D", "-a", socket]
    says_no = {**os.environ, "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=says_no) as process:
        try:
            process.stdout.readline()
            environment = {**os.environ, "SSH_AUTH_SOCK": str(socket)}
            subprocess.run(["ssh-add", "-q", *keys], env=environment, check=True)
            yield
        finally:
            process.terminate()


@pytest.fixture
def agent_socket(tmp_path_factory):
    """A socket's path must be short."""
    return tmp_path_factory.mktemp("a") / "s"


def test_a_refusal_names_the_user_the_host_and_the_keys(lab):
    lab.configure(a=server_for(lab, make_key(lab.folder / "other")))
    (lab.folder / "junk").write_text("not a key\n")
    (lab.folder / "junk").chmod(0o600)
    message = lab.connect().refusal(key=lab.folder / "junk")
    for fact in (f"user {USER}", "a (127.0.0.1 port", "client_key", "junk", "publickey"):
        assert fact in message
    assert "no key file" in lab.refusal(key=lab.folder / "absent")


@pytest.mark.parametrize(("kind", "form"), [("rsa", "PEM"), ("ecdsa", "PKCS8"), ("ed25519", "")])
def test_key_formats_under_an_awkward_name(lab, kind, form):
    key = make_key(lab.folder / 'my "100%d" key', kind)
    if form:
        subprocess.run(["ssh-keygen", "-qp", "-N", "", "-m", form, "-f", key], check=True)
    lab.configure(a=server_for(lab, key))
    assert lab.connect().run(key=key)


def test_a_passphrase_is_asked_once_for_all_machines_and_again_if_mistyped(lab):
    key = make_key(lab.folder / "locked", passphrase=PASSWORD)
    lab.configure(f"IdentityFile {key}", a=server_for(lab, key))
    assert all(run_all(lab.connect(answers=["typo", PASSWORD]), ["a"] * 4))
    assert lab.run()
    assert len(lab.prompts) == 2
    assert str(key) in lab.prompts[0]


def test_a_locked_key_with_nobody_to_ask(lab):
    key = make_key(lab.folder / "locked", passphrase=PASSWORD)
    lab.configure(a=server_for(lab, key))
    assert "ssh-add" in lab.connect().refusal(key=key)


def test_no_passphrase_is_asked_when_another_key_works(lab):
    key = make_key(lab.folder / "locked", passphrase=PASSWORD)
    lab.configure(f"IdentityFile {key}", a=lab.server())
    assert lab.connect().run()
    assert lab.prompts == []


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_ssh_agent(lab, agent_socket, monkeypatch, kind):
    key = make_key(lab.folder / "held", kind)
    server = server_for(lab, key)
    lab.enter(agent(agent_socket, key))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(agent_socket))
    lab.configure("IdentityAgent SSH_AUTH_SOCK\nIdentitiesOnly no", a=server)
    assert all(run_all(lab.connect(), ["a"] * 3))
    lab.configure("IdentityAgent SSH_AUTH_SOCK", a=server)
    assert "refused the login" in lab.connect().refusal()


def test_the_agent_spares_the_passphrase_of_a_named_key(lab, agent_socket):
    key = make_key(lab.folder / "held")
    lab.configure(f"IdentityAgent {agent_socket}", a=server_for(lab, key))
    lab.enter(agent(agent_socket, key))
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-N", PASSWORD, "-f", key], check=True)
    os.remove(f"{key}.pub")
    assert lab.connect().run(key=key)
    assert lab.prompts == []


def test_a_key_that_the_agent_will_not_sign_with_gives_way_to_the_next(lab, agent_socket):
    key = make_key(lab.folder / "guarded")
    server = server_for(lab, key)
    lab.enter(agent(agent_socket, "-c", key))
    lab.configure(f"IdentityAgent {agent_socket}\nIdentityFile {key}", a=server)
    assert "agent refused" in lab.connect().refusal()
    server.authorized_keys.write_text(f"{public_key(key)}\n{public_key(server.client_key)}\n")
    assert lab.run()


@pytest.mark.parametrize("transport", ["openssh"])
def test_the_user_is_told_to_touch_a_security_key(lab, monkeypatch):
    kind = "sk-ssh-ed25519@openssh.com"
    public = Message().add_string(kind).add_string(bytes(range(32))).add_string("ssh:").asbytes()
    private = bytes(8) + public + b"\1" + Message().add_string("handle").asbytes() + bytes(8)
    private += bytes(range(1, 1 + -len(private) % 8))
    whole = Message().add_bytes(b"openssh-key-v1\0").add_string("none").add_string("none")
    whole.add_string("").add_int(1).add_string(public).add_string(private)
    key, touched, device = (lab.folder / name for name in ("token", "touched", "device"))
    mark = "-----{} OPENSSH PRIVATE KEY-----\n".format
    key.touch(0o600)
    key.write_text(mark("BEGIN") + base64.encodebytes(whole.asbytes()).decode() + mark("END"))
    # It stands in for the device: it waits for the touch, and then fails.
    device.write_text(f"#!/bin/sh\nfor _ in $(seq 200); do [ -e {touched} ] || sleep 0.1; done\n")
    device.chmod(0o755)
    monkeypatch.setenv("SSH_SK_HELPER", str(device))
    server = lab.server()
    with server.authorized_keys.open("a") as file:
        file.write(f"{kind} {base64.b64encode(public).decode()}\n")
    lab.configure(f"IdentityFile {key}", a=server)
    lab.on_notice = touched.write_text
    assert lab.connect().run()
    assert touched.read_text().startswith("a: Confirm user presence for key")


def test_too_many_keys_is_a_lasting_failure_with_a_remedy(lab):
    keys = "".join(f"IdentityFile {make_key(lab.folder / name)}\n" for name in "xyz")
    lab.configure(keys, a=lab.server(config=["MaxAuthTries 2"]))
    assert "IdentitiesOnly" in lab.connect().refusal()


@pytest.mark.parametrize(
    ("place", "kind"),
    [("beside", "rsa"), ("named", "ecdsa"), ("agent", "ed25519"), ("agent", "rsa")],
)
def test_user_certificates(lab, agent_socket, place, kind):
    authority, key = make_key(lab.folder / "authority"), make_key(lab.folder / "mine", kind)
    subprocess.run(["ssh-keygen", "-qs", authority, "-I", "x", "-n", USER, key], check=True)
    server = lab.server(config=[f"TrustedUserCAKeys {authority}.pub"])
    server.authorized_keys.write_text("")
    settings = f"IdentityFile {key}"
    if place == "named":
        os.rename(f"{key}-cert.pub", lab.folder / "elsewhere")
        settings += f"\nCertificateFile {lab.folder}/elsewhere"
    if place == "agent":
        lab.enter(agent(agent_socket, key))
        settings = f"IdentityAgent {agent_socket}\nIdentitiesOnly no"
    lab.configure(settings, a=server)
    assert lab.connect().run()


@pytest.mark.parametrize("method", METHODS)
def test_a_password_is_asked_once_for_all_machines_and_reconnections(lab, method):
    a, b = password_server(lab, "a", method), password_server(lab, "b", method)
    lab.configure(a=a, b=b)
    assert all(run_all(lab.connect(answers=[PASSWORD]), ["a", "b", "a", "b"]))
    assert lab.run()
    assert len(lab.prompts) == 1
    assert "other machines" in lab.prompts[0]


def test_a_mistyped_password_is_sent_once_and_not_to_every_machine(lab):
    a, b = password_server(lab, "a"), password_server(lab, "b")
    lab.configure(a=a, b=b)
    assert all(run_all(lab.connect(answers=["typo", PASSWORD]), ["a", "b"] * 3))
    assert (a.log() + b.log()).count("Failed password") == 1
    assert len(lab.prompts) == 2


def test_machines_with_different_passwords_keep_their_own(lab):
    a, b = password_server(lab, "a"), password_server(lab, "b", password="another")
    lab.configure(a=a, b=b)
    lab.connect(answers=[PASSWORD, "another"])
    assert all(lab.run(host) for host in "abab")
    assert (a.log() + b.log()).count("Failed password") == 1


def test_a_gateways_password_is_not_tried_on_machines(lab):
    a, gateway = password_server(lab, password="another"), password_server(lab, "gateway")
    lab.configure(a=a, gateway=gateway)
    assert lab.connect(answers=[PASSWORD, "another"]).run(jump="gateway")
    assert "Failed password" not in a.log()


def test_three_wrong_passwords_end_the_questions(lab):
    lab.configure(a=password_server(lab))
    lab.connect(answers=["wrong1", "wrong2", "wrong3", "wrong4"])
    assert "wrong1" not in lab.refusal() + lab.refusal()
    assert len(lab.prompts) == 3


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_with_nobody_to_ask_no_empty_password_is_sent(lab, method):
    server = password_server(lab, method=method)
    lab.configure(a=server)
    assert "run in a terminal" in lab.connect().refusal()
    assert "Failed password" not in server.log()


def test_batch_mode_asks_nothing(lab):
    lab.configure("BatchMode yes", a=password_server(lab))
    assert "refused the login" in lab.connect(answers=[PASSWORD]).refusal()
    assert lab.prompts == []


def test_a_proxy_command_that_is_ssh_can_ask_too(lab):
    gateway = password_server(lab, "gateway")
    proxy = f"Host a\nProxyCommand ssh -F {lab.folder}/ssh_config -W %h:%p gateway"
    lab.configure(proxy, a=lab.server(), gateway=gateway)
    assert all(run_all(lab.connect(answers=[PASSWORD]), ["a", "a"]))
    assert len(lab.prompts) == 1


def test_a_one_time_code_is_asked_anew_and_never_answered_with_the_password(lab):
    lab.configure(a=lab.server())
    host = SshConfig(lab.folder / "ssh_config", False).resolve(Address(lab.transport, "a"))
    answers = iter([PASSWORD, "111", "222"])
    prompts, given = Prompts(lambda _: next(answers)), []
    for _ in range(2):
        with Dialogue(prompts, host, is_gateway=False) as dialogue:
            given += map(dialogue.challenge, ["Password: ", "One-time password (OATH) for `x': "])
    assert given == [PASSWORD, "111", PASSWORD, "222"]
