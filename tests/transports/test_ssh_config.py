import subprocess
import sys

import pytest

from harness.errors import InputError, MachineError
from harness.remote.transports.base import Address
from harness.remote.transports.connector import Connector
from harness.remote.transports.ssh_config import SshConfig
from tests.support.programs import require
from tests.support.sshd import USER, make_key


def test_include_match_and_tokens(lab):
    a, b = lab.server("a"), lab.server("b")
    a.client_key.rename(lab.folder / f"key-{USER}-127.0.0.1")
    (lab.folder / "included").write_text(
        f"Match originalhost one exec false\n Port {b.port}\n"
        f"Match originalhost one exec true\n Port {a.port}\n"
        f"Host one\n HostName 127.0.0.1\n"
        f"Match final all\n IdentityFile {lab.folder}/key-%r-%h\n"
    )
    lab.configure(f"Include {lab.folder}/incl*", a=a, b=b)
    assert lab.connect().run("one") == str(a.home)


def test_the_inventory_wins_over_the_configuration(lab):
    a, b = lab.server("a"), lab.server("b")
    lab.configure("User nobody-at-all\nProxyCommand false", a=a, b=b)
    assert lab.connect().run("a", user=USER, port=b.port, jump="none") == str(b.home)


def test_settings_for_a_terminal_do_not_get_in_the_way(lab):
    settings = (
        "RemoteCommand tmux\nRequestTTY force\nLogLevel QUIET\nStdinNull yes\nCompression yes\n"
        "PermitLocalCommand yes\nLocalCommand echo local\nVisualHostKey yes\n"
        "ControlMaster auto\nControlPersist yes\nControlPath /nonexistent/%C"
    )
    (lab.folder / "banner").write_text("Authorised use only\n")
    lab.configure(settings, a=lab.server(config=[f"Banner {lab.folder}/banner"]))
    pipes = lab.connect().start()
    pipes.write(b"echo hello\n")
    assert pipes.read(30) == b"hello\n"


def test_send_env_and_set_env(lab, monkeypatch):
    monkeypatch.setenv("LAB_SENT", "é")
    monkeypatch.setenv("LAB_KEPT", "secret")
    settings = 'SendEnv LAB_S*\nSetEnv "LAB_FIXED=a b=c"'
    lab.configure(settings, a=lab.server(config=["AcceptEnv LAB_*"]))
    assert lab.connect().run(command="echo $LAB_SENT,$LAB_KEPT,$LAB_FIXED") == "é,,a b=c"


@pytest.mark.parametrize("field", ["host", "user", "jump"])
def test_names_are_never_options_or_shell_code(lab, field, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.configure("ProxyCommand echo %h %r", a=lab.server())
    lab.connect()
    for text in ("-oProxyCommand=id>made", "x;id>made", "$(id>made)", "`id>made`", "a\nb", "a b"):
        assert "is not" in lab.refusal(**{field: text})
    assert not (lab.folder / "made").exists()


@pytest.mark.parametrize("shell", ["tcsh", "fish"])
def test_other_login_shells_and_talkative_login_scripts(lab, shell):
    lab.configure(a=lab.server(shell=require(shell), login_script="echo Welcome"))
    pipes = lab.connect().start()
    pipes.write(b"x=1; echo $((x + 1)); exit\n")
    assert b"".join(iter(lambda: pipes.read(30), b"")) == b"Welcome\n2\n"


def test_what_paramiko_cannot_do_names_the_transport_that_can(lab):
    key = make_key(lab.folder / "old", "rsa")
    old = "HostKeyAlgorithms ssh-rsa"
    lab.configure(old, a=lab.server(config=[f"HostKey {key}", old]), known=False)
    lab.connect(accept_new=True)
    assert lab.run() if lab.transport == "openssh" else "`transport: openssh`" in lab.refusal()


def test_a_missing_or_mistaken_file_is_an_input_error(tmp_path):
    require("ssh")
    with pytest.raises(InputError, match="no file"):
        Connector(tmp_path / "config", False, input)
    (tmp_path / "config").write_text("Host a\n  HostNam b\n")
    with pytest.raises(InputError, match=r"line 2.*hostnam"):
        Connector(tmp_path / "config", False, input)


def test_a_controller_without_ssh_is_told_how_to_get_it(tmp_path, monkeypatch, transport):
    monkeypatch.setenv("PATH", str(tmp_path))
    connector = Connector(None, False, input)
    with pytest.raises(MachineError, match="apt install openssh-client"):
        connector.start(Address(transport, "127.0.0.1"), "sh")
    assert connector.start(Address("local"), "echo fine").read(30) == b"fine\n"
    connector.close()


def test_a_failed_connection_prints_nothing_even_with_logging_on(lab):
    lab.configure("ProxyCommand echo nonsense", a=lab.server())
    program = f"""
import logging, pathlib
from harness.errors import LinkError
from harness.remote.transports.base import Address
from harness.remote.transports.connector import Connector
from harness.remote.transports import throttle
logging.basicConfig()
throttle._RETRY_PAUSES_S = ()
try:
    Connector(pathlib.Path("{lab.folder}/ssh_config"), False, input).start(
        Address("{lab.transport}", "a"), "sh")
except LinkError:
    print("failed")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("failed\n", "")


@pytest.mark.parametrize("jump", ["none", "gateway", "first,me@gateway:2200"])
def test_tokens_mean_what_they_mean_to_this_ssh(tmp_path, jump):
    (tmp_path / "config").write_text(f"Host a\n ProxyJump {jump}\n ControlPath /%C-%h-%p-%r\n")
    host = SshConfig(tmp_path / "config", False).resolve(Address("paramiko", "a"))
    assert host.expand("/%C-%h-%p-%r") == host.get("controlpath")
    assert host.expand("%j") == ("" if jump == "none" else "gateway")


def test_a_machine_is_matched_as_running_a_command_and_a_gateway_as_running_none(tmp_path):
    config = tmp_path / "config"
    blocks = (f"Match sessiontype {kind}\n User for-{kind}\n" for kind in ("shell", "exec", "none"))
    config.write_text("".join(blocks))
    if subprocess.run(["ssh", "-G", "-F", config, "a"], capture_output=True).returncode:
        pytest.skip("Match sessiontype needs OpenSSH 10")
    host = SshConfig(config, False).resolve(Address("paramiko", "a", jump="gateway"))
    assert (host.user, host.gateway.user) == ("for-exec", "for-none")
