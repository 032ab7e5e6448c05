"""A revision builds as a fresh clone does, and sent files as they do where they are."""

import hashlib
import io
import os
import re
import subprocess
import tarfile
import time

import pytest

import harness
from harness.config.inventory import read_inventory
from harness.errors import InputError
from tests.support.programs import require
from tests.support.projects import PROJECTS, assert_each_side_runs_its_own_code
from tests.support.repos import Repo


@pytest.fixture
def repo(lab, monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)  # those of `make test`
    return Repo(lab.folder / "r")


def write(lab, names=(), repo="r", **keys):
    benchmark = {"name": "w", "shell": True, "metrics": {"v": {"regex": r"(\d+)"}}, **keys}
    revisions = {"revisions": {"repo": repo, "list": list(names)}} if names else {}
    lab.write(benchmark | revisions, repeats=1)


def values(lab, *names, by="revision", **keys):
    """What the command prints, by level."""
    write(lab, names, **keys)
    harness.run(lab.inventory)
    table = harness.load(lab.inventory).trials
    assert set(table["status"]) == {"ok"}, list(table["trial.error"])
    return dict(zip(table[by], table["v"], strict=True))


def workload(lab, *names, **keys):
    write(lab, names, **{"command": "true", **keys})
    return read_inventory(lab.inventory).benchmarks[0].workload


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_git_answers_as_in_a_clone_and_nothing_tells_of_the_remote(lab, hashes):
    repo = Repo(lab.folder / "r", f"--object-format={hashes}")
    repo.commit({"a": "old secret"})
    repo.git("tag", "-am", "First", "v1")
    attributes = "*.bat eol=crlf\nid ident\na export-ignore\n"
    repo.write({".gitattributes": attributes, "a": "1", "é x/b.bat": "x\n", "id": "$Id$"})
    (repo.folder / "link").symlink_to("a")
    (repo.folder / "a").chmod(0o755)
    commit = repo.commit()
    repo.git("tag", "light")
    repo.commit({"later": ""})
    repo.git("tag", "-am", "Second", "v2")
    repo.git("remote", "add", "origin", "https://me:secret@git.invalid/r")
    script = (
        "git diff-index --quiet HEAD && git describe --dirty && git describe --tags --long && "
        "git rev-parse HEAD && git rev-list --count HEAD && git ls-files -s && git status -s && "
        "git archive HEAD | cksum && cksum */*.bat id link && test -x a -a -L link"
    )
    clone = repo.clone(lab.folder / "clone")
    clone.git("checkout", "-q", commit)
    expected = subprocess.check_output(script, shell=True, cwd=clone.folder, text=True)
    build = f"({script}) > {lab.log} && git cat-file --batch-all-objects --batch > objects"
    assert values(lab, commit, build=build, command="cat a") == {commit: 1}
    assert lab.log.read_text() == expected and expected.startswith("v1-1-g")
    sent = [path for path in lab.root("a").glob("[ct]*/**/*") if path.is_file()]
    assert sent and not [path for path in sent if b"secret" in path.read_bytes()]


def test_git_sees_what_is_changed_and_added_in_a_worktree(lab, repo):
    repo.commit({"edited": "1", "same": "1"})
    for name in "edited", "same":
        age(repo.folder / name, 100)
    repo.git("update-index", "--refresh")
    repo.write({"edited": "2", "added": "", "new": ""})
    repo.git("add", "added")
    values(lab, "worktree", command=f"git diff-index --name-status HEAD > {lab.log}; echo 1")
    assert lab.log.read_text() == "A\tadded\nM\tedited\n"


def test_a_shallow_checkout_and_commits_with_one_tree_have_their_own_history(lab, repo):
    for _ in range(4):
        repo.commit({"a": ""})
    repo.clone(lab.folder / "ci", "--depth=2")
    write(
        lab, ["HEAD^", "HEAD"], repo="ci", command=f"git rev-list --count HEAD | tee -a {lab.log}"
    )
    harness.run(lab.inventory)
    assert sorted(lab.executions()) == ["1", "2"]


def test_a_revision_needs_no_git_on_the_machine_and_a_changed_file_is_put_back(lab, repo):
    repo.commit({"a": "1", "b": "7\n"})
    keys = {"env": {"PATH": "/nowhere"}, "options": {"n": [1, 2, 3]}}
    command = ["/bin/sh", "-c", "read v < b; echo $v; echo {n} > b"]
    assert set(values(lab, "HEAD", by="n", command=command, shell=False, **keys).values()) == {7}


def test_each_revision_is_newer_than_what_an_earlier_build_made(lab, repo):
    require("make")
    repo.commit({"Makefile": "$(OUT): v\n\tcp v $@\n", "v": "1"})
    repo.commit({"v": "2"})
    repo.write({"v": "3"})
    age(repo.folder / "v", 9000)
    build = f"make OUT={lab.log} && cp {lab.log} made"
    found = values(lab, "HEAD^", "HEAD", "worktree", build=build, command="cat made")
    assert found == {"HEAD^": 1, "HEAD": 2, "worktree": 3}


@pytest.mark.parametrize(("seconds", "value"), [(100, 2), (-100, 1)])
@pytest.mark.parametrize(
    "keys", [{"files": ["r"]}, {"revisions": {"repo": "r", "list": ["worktree"]}}]
)
def test_make_remakes_just_what_it_would_in_the_checkout(lab, repo, keys, seconds, value):
    require("make")
    repo.commit({"Makefile": "made: source\n\tcp source made\n", "source": "2", "made": "1"})
    age(repo.folder / "source", 1000)
    age(repo.folder / "made", 1000 + seconds)
    top = "r" if "files" in keys else "."
    found = values(lab, by="machine", build=f"make -C {top}", command=f"cat {top}/made", **keys)
    assert found == {"a": value}


@pytest.mark.parametrize(
    ("built", "said"), [("a.o", "did not remake a.o"), ("prog", "made no file")]
)
def test_a_build_fails_if_make_keeps_what_other_flags_made(lab, repo, built, said):
    require("make")
    rules = "prog: a.o\n\tcp a.o prog\n" if built == "a.o" else ""
    repo.write({"Makefile": f"{rules}{built}: a.c\n\techo $(N) > $@\n", "a.c": "", built: "9"})
    age(repo.folder / "a.c", 100)
    keys = {"files": ["r"], "options": {"n": [1, 2]}, "command": "cat r/prog"}
    write(lab, build="make -C r N={n}", **keys)
    harness.run(lab.inventory)
    assert [said.split()[-1] in row["trial.error"] for row in lab.rows()] == [True, True]
    assert values(lab, by="n", build="make -BC r N={n}", **keys) == {"1": 1, "2": 2}


def fetch_as_told(lab, *names, **keys):
    with pytest.raises(InputError, match="its submodule") as refusal:
        values(lab, *names, **keys)
    (command,) = re.findall("`(.*)`", str(refusal.value))
    env = os.environ | {"GIT_ALLOW_PROTOCOL": "file"}
    subprocess.run(command, shell=True, check=True, env=env, capture_output=True)
    return values(lab, *names, **keys)


@pytest.mark.parametrize("checkout", ["own", "plain", "shallow"])
def test_a_revision_has_its_submodules_or_the_command_that_fetches_them(lab, repo, checkout):
    inner, lib = Repo(lab.folder / "inner"), Repo(lab.folder / "lib")
    inner.commit({"v": "1"})
    lib.add_submodule(inner, "inner")
    lib.commit({"v": "1"})
    repo.add_submodule(lib, "lib")
    repo.commit()
    lib.commit({"v": "2"})
    repo.git("-C", "lib", "pull", "-q")
    repo.commit()
    keys = {"command": "git -C lib/inner rev-parse -q HEAD:v >&2 && cat lib/v lib/inner/v"}
    if checkout == "shallow":
        repo.clone(lab.folder / "ci", "--recurse-submodules", "--shallow-submodules")
        assert fetch_as_told(lab, "HEAD^", "HEAD", repo="ci", **keys) == {"HEAD^": 11, "HEAD": 21}
        return
    repo.git("rm", "-q", "lib")
    repo.commit()
    if checkout == "own":
        assert values(lab, "HEAD~2", "HEAD^", **keys) == {"HEAD~2": 11, "HEAD^": 21}
    else:
        clone = repo.clone(lab.folder / "ci")
        assert fetch_as_told(lab, "HEAD^", repo="ci", **keys) == {"HEAD^": 21}
        assert not clone.git("status", "-s") and clone.git("branch", "--show-current")


def test_a_worktree_is_refused_without_its_submodule(lab, repo):
    lib = Repo(lab.folder / "lib")
    lib.commit({"v": "5"})
    repo.add_submodule(lib, "lib")
    repo.commit()
    repo.clone(lab.folder / "ci")
    command = "git diff-index --quiet HEAD && cat $(git ls-files --recurse-submodules lib)"
    assert fetch_as_told(lab, "worktree", repo="ci", command=command) == {"worktree": 5}


def test_source_never_replaces_a_revisions_files_and_a_folder_that_would_is_refused(lab, repo):
    repo.commit({"src/a": "1", "data/d": "0"})
    repo.commit({"src/a": "2", "src/b": "3", "driver": "4"})
    lab.inventory = repo.folder / "lab.yaml"
    names, keys = ("HEAD^", "HEAD"), {"repo": ".", "command": "cat src/* driver data/d"}
    found = values(lab, *names, source=["src", "driver"], files=["data"], **keys)
    assert found == {"HEAD^": 140, "HEAD": 2340}
    assert values(lab, *names, files=["src/a", "driver"], **keys) == {"HEAD^": 240, "HEAD": 2340}
    with pytest.raises(InputError, match="files: a folder would replace src/a of revision"):
        values(lab, *names, files=["src"], **keys)


@pytest.mark.parametrize("key", ["files", "source"])
def test_only_a_revision_that_its_tree_does_not_settle_has_another_digest(lab, repo, key):
    repo.commit({"src/a": "1"})
    repo.commit({"src/a": "2"})
    repo.commit({".gitmodules": "[submodule 'x']"})
    lab.inventory = repo.folder / "lab.yaml"
    names = ["HEAD~2", "HEAD~1", "HEAD"]
    read = workload(lab, *names, repo=".", **{key: ["src"]})
    for name, is_plain in zip(names, [False, True, False], strict=True):
        commit, tree = repo.git("rev-parse", name, f"{name}^{{tree}}").split()
        assert (read.render((name,))["revision"] == tree) is is_plain
        assert (read.render((commit,))["revision"] == commit) is is_plain


def test_a_worktrees_digest_is_that_of_its_tar(lab, repo):
    repo.commit({"a": "x" * 9000, "é" * 70: "", "run": "1"})
    (repo.folder / "run").chmod(0o700)
    (repo.folder / "link").symlink_to("a")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, mode in {"a": 0o644, "link": 0o755, "run": 0o755, "é" * 70: 0o644}.items():
            fields = {"mode": mode, "mtime": 0, "uid": 0, "gid": 0, "uname": "", "gname": ""}
            with (repo.folder / name).open("rb") as file:
                tar.addfile(tar.gettarinfo(file.name, name).replace(**fields), file)
    found = workload(lab, "worktree").contents["revision"]["worktree"].digest
    assert found == hashlib.sha256(packed.getvalue()).hexdigest()


def test_many_revisions_are_read_by_a_few_commands_and_leave_no_file(lab, repo, monkeypatch):
    commits = [repo.commit({"v": str(n)}) for n in range(8)]
    started, popen = [], subprocess.Popen
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or popen(*a, **k))
        workload(lab, *commits)
    assert len(started) < len(commits)
    (scratch := lab.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    write(lab, [*commits[:2], "worktree"], command="cat v")
    lab.finish(lab.start())  # this process has chosen its temporary folder already
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "keys", [{"files": ["r"]}, {"revisions": {"repo": "r", "list": ["worktree"]}}]
)
def test_a_linked_folder_is_sent_and_a_dotenv_is_not(lab, repo, keys):
    repo.commit({"data/a/f": "1", ".env.example": "3"})
    Repo(lab.folder / "large").write({"f": "2"})
    (repo.folder / "data/b").symlink_to("../../large")
    repo.write({".env": "secret", "data/.env.local": "secret"})
    command = f"cd {'r' if 'files' in keys else '.'} && cat data/*/f .env*"
    assert values(lab, by="machine", command=command, **keys) == {"a": 123}
    assert not any(b"secret" in path.read_bytes() for path in lab.root("a").glob("cache/*"))
    assert [file.name for file in workload(lab, files=["r/.env"]).files] == ["r/.env"]
    (lab.folder / "large/up").symlink_to("../r")
    with pytest.raises(InputError, match="leads back to a folder that holds it"):
        workload(lab, **keys)


def test_a_variable_reaches_every_build_unless_it_is_run_only(lab, repo):
    repo.commit({"make.sh": f"echo ${{N-0}} | tee made >> {lab.log}"})
    keys = {"options": {"n": [1, 2]}, "env": {"N": "{n}"}, "build": "sh make.sh", "by": "n"}
    keys["command"] = "echo $N$(cat made)"
    assert values(lab, "HEAD", run_only=["N"], **keys) == {"1": 10, "2": 20}
    assert values(lab, "HEAD", **keys) == {"1": 11, "2": 22}
    assert sorted(lab.executions()) == ["0", "1", "2"]
    with pytest.raises(InputError, match="run_only: 'env' has no variable M"):
        workload(lab, env={"N": "1"}, run_only=["M"])


def test_an_estimate_counts_each_build_that_is_not_made_yet(lab):
    keys = {"build": "sleep 0.2; echo {n} > made", "command": "cat made; : {x}"}
    values(lab, by="n", options={"n": [1], "x": [1]}, **keys)
    write(lab, options={"n": list(range(1, 12)), "x": [1, 2, 3]}, **keys)
    (row,), (trial,) = lab.json("run", "--dry-run"), lab.rows()
    expected_s = 10 * float(trial["trial.build_s"]) + 32 * float(trial["time_s"])
    assert (row["builds"], row["left_s"]) == (10, pytest.approx(expected_s, rel=0.01))


def test_a_rewritten_file_keeps_its_mode(lab):
    values(lab, by="machine", command="echo 1")
    (path := lab.folder / "out.csv").touch(0o600)
    lab.do("export", "-o", path)
    assert path.stat().st_size and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("project", PROJECTS)
def test_a_project_of_each_kind_compares_its_revisions_over_ssh(remote, project):
    # The test's sshd has a home of its own, where rustup would find no toolchain.
    rustup = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    env = {"PATH": os.environ["PATH"], "RUSTUP_HOME": rustup}
    assert_each_side_runs_its_own_code(remote, project, env=env)


def test_a_bytecode_cache_outside_the_folder_does_not_mix_revisions(lab, repo):
    names = [repo.commit({"lib.py": f"print({number})"}) for number in (1, 2, 3)]
    env = {"PYTHONPYCACHEPREFIX": str(lab.folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    found = values(lab, *names, env=env, command="{python} -S -c 'import lib'")
    assert [found[name] for name in names] == [1, 2, 3]
