import subprocess

import pytest

from tests.support.sshd import make_key, public_key


def keygen(*arguments):
    return subprocess.check_output(["ssh-keygen", "-q", *map(str, arguments)], text=True)


def certified_server(lab, *options):
    """A server whose key is signed by an authority that known_hosts trusts."""
    authority, key = make_key(lab.folder / "authority"), make_key(lab.folder / "signed")
    keygen("-s", authority, "-I", "a", "-h", *options, f"{key}.pub")
    server = lab.server(config=[f"HostKey {key}", f"HostCertificate {key}-cert.pub"])
    lab.configure(a=server)
    lab.known_hosts.write_text(f"@cert-authority [127.0.0.*]:* {public_key(authority)}\n")
    return server


def test_an_unknown_key_is_refused_with_its_fingerprint_and_the_remedy(lab):
    server = lab.server()
    lab.configure(a=server, known=False)
    message = lab.connect().refusal()
    assert keygen("-l", "-f", server.host_key).split()[1] in message
    assert "--accept-new-host-keys" in message
    assert (server.logins(), lab.known_hosts.read_text(), lab.prompts) == (0, "", [])


@pytest.mark.parametrize(
    ("setting", "flag"),
    [
        ("StrictHostKeyChecking yes", True),
        ("StrictHostKeyChecking accept-new", False),
        ("StrictHostKeyChecking no\nHashKnownHosts yes", False),
    ],
)
def test_an_accepted_key_is_recorded_for_ssh_too(lab, setting, flag):
    config = lab.configure(setting, a=lab.server(), known=False)
    # ssh 9.2 itself appends to an unfinished line.
    lab.known_hosts.write_text("# last line" + "\n" * (lab.transport == "openssh"))
    assert lab.connect(accept_new=flag).run()
    assert ("\n|1|" in lab.known_hosts.read_text()) == ("Hash" in setting)
    subprocess.run(["ssh", "-nF", config, "-oStrictHostKeyChecking=yes", "a", "true"], check=True)


@pytest.mark.parametrize("role", ["machine", "gateway"])
@pytest.mark.parametrize("fault", ["changed", "revoked"])
def test_a_changed_or_revoked_key_is_refused_whatever_the_settings(lab, role, fault):
    bad, good = lab.server("bad"), lab.server("good")
    lab.configure(
        "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes", bad=bad, good=good
    )
    lines = {
        "changed": f"[127.0.0.1]:{bad.port} {public_key(good.host_key)}",
        "revoked": f"{bad.known_hosts_line()}\n@revoked * {public_key(bad.host_key)}",
    }
    lab.known_hosts.write_text(f"{lines[fault]}\n{good.known_hosts_line()}\n")
    route = {"host": "bad"} if role == "machine" else {"host": "good", "jump": "bad"}
    message = lab.connect(accept_new=True).refusal(**route)
    assert fault in message.replace(str(lab.folder), "")
    assert fault == "revoked" or f"{lab.known_hosts}:1" in message
    assert bad.logins() == 0


def test_a_new_kind_of_key_is_a_changed_key(lab):
    server = lab.server()
    lab.configure(a=server)
    other = public_key(make_key(lab.folder / "other", "ecdsa"))
    lab.known_hosts.write_text(f"[127.0.0.1]:{server.port} {other}\n")
    assert "has changed" in lab.connect(accept_new=True).refusal()


@pytest.mark.parametrize("form", ["text", "krl"])
def test_revoked_host_keys_setting(lab, form):
    bad, good, revoked = lab.server("bad"), lab.server("good"), lab.folder / "list"
    if form == "krl":
        keygen("-k", "-f", revoked, f"{bad.host_key}.pub")
    else:
        revoked.write_text(public_key(bad.host_key) + "\n")
    lab.configure(f"RevokedHostKeys {revoked}", a=bad, good=good)
    assert "is revoked" in lab.connect().refusal()
    assert lab.run("good")


def test_hashed_lines_count_among_markers_comments_and_damage(lab):
    lab.configure(a=lab.server())
    keygen("-H", "-f", lab.known_hosts)
    other = public_key(make_key(lab.folder / "other"))
    noise = f"# café\n\n@cert-authority * {other}\n@revoked * {other}\n* ssh-rsa ???\n|1|x y z\n"
    lab.known_hosts.write_text((noise + lab.known_hosts.read_text()).replace("\n", "\r\n"))
    assert lab.connect().run()


@pytest.mark.parametrize(
    ("names", "trusted"),
    [("x,[127.0.?.*]:*", True), ("127.0.0.1", True), ("[*]:*,![127.*", False), ("a", False)],
)
def test_name_patterns(lab, names, trusted):
    server = lab.server()
    lab.configure(a=server)
    lab.known_hosts.write_text(f"{names} {public_key(server.host_key)}\n")
    lab.connect()
    assert lab.run() if trusted else "not known" in lab.refusal()


def test_host_key_alias_in_a_second_file_with_a_space_in_its_name(lab):
    server, second = lab.server(), lab.folder / "more hosts"
    second.write_text(f"nickname {public_key(server.host_key)}\n")
    files = f'UserKnownHostsFile {lab.known_hosts} "{second}"'
    lab.configure(f"HostKeyAlias nickname\n{files}", a=server, known=False)
    assert lab.connect().run()


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_the_known_one_of_several_keys_is_asked_for(lab, kind):
    key = make_key(lab.folder / "second", kind)
    server = lab.server(config=[f"HostKey {key}"])
    lab.configure(a=server)
    lab.known_hosts.write_text(f"[127.0.0.1]:{server.port} {public_key(key)}\n")
    assert lab.connect().run()


def test_a_host_certificate_is_trusted_until_its_authority_is_revoked(lab):
    certified_server(lab, "-n", "127.0.0.1")
    assert lab.connect().run()
    with lab.known_hosts.open("a") as file:
        file.write(f"@revoked * {public_key(lab.folder / 'authority')}\n")
    assert "is revoked" in lab.refusal()


@pytest.mark.parametrize("flaw", [("-n", "elsewhere"), ("-n", "127.0.0.1", "-V", "-2d:-1d")])
def test_a_certificate_for_another_name_or_time_is_refused(lab, flaw):
    server = certified_server(lab, *flaw)
    assert "ertificate" in lab.connect().refusal().partition("not known")[2]
    assert server.logins() == 0


def test_a_certificate_of_another_authority_is_refused(lab):
    certified_server(lab, "-n", "127.0.0.1")
    lab.known_hosts.write_text(f"@cert-authority * {public_key(lab.folder / 'client_key')}\n")
    assert "not known" in lab.connect().refusal()


@pytest.mark.parametrize("transport", ["paramiko"])  # ssh's own rules depend on its version
@pytest.mark.parametrize(
    ("names", "problem"),
    [((), "names no host"), (("-n", "127.0.?.*"), ""), (("-n", "10.*"), "name")],
)
def test_a_certificate_must_name_its_host_if_only_by_a_wildcard(lab, names, problem):
    certified_server(lab, *names)
    lab.connect()
    assert problem in lab.refusal().partition("its certificate")[2] if problem else lab.run()


def test_a_certificate_signed_with_sha1_is_refused_unless_the_user_allows_it(lab):
    make_key(lab.folder / "authority", "rsa")
    certified_server(lab, "-n", "127.0.0.1", "-t", "ssh-rsa")
    assert "signed with" in lab.connect().refusal()
    config = lab.folder / "ssh_config"
    config.write_text("CASignatureAlgorithms +ssh-rsa\n" + config.read_text())
    assert lab.connect().run()


def test_an_rsa_host_key_below_the_required_size_is_refused(lab):
    server = lab.server(config=[f"HostKey {make_key(lab.folder / 'short', 'rsa')}"])
    lab.configure("RequiredRSASize 3072\nHostKeyAlgorithms rsa-sha2-512", a=server, known=False)
    assert "fewer than 3072 bits" in lab.connect(accept_new=True).refusal()
