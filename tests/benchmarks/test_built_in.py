"""The built-in benchmarks, with the real programs."""

import hashlib
import lzma
import os
import shutil
import subprocess
import sys

import pytest

from agent.tools import environment, with_python
from harness.config.inventory import read_inventory
from tests.support.programs import oldest_python, require

INPUTS = {
    "xz": "7f016e73487b58fd",
    "x264": "3c70a2aca5f893b6",
    "sqlite": "bfdb21c19ebd4482",
}


class Folder:
    """A built-in benchmark after its setup."""

    def __init__(self, path, name, entry="params: {scale: 0.1}", python=sys.executable):
        (path / "lab.yaml").write_text(f"machines: [a]\nbenchmarks: [{{use: {name}, {entry}}}]")
        self.benchmark = read_inventory(path / "lab.yaml").benchmarks[0]
        self.path, self.workload = path, self.benchmark.workload
        for file in self.workload.files:
            shutil.copy(file.path, path / file.name)
        self.env = environment(self.workload.fixed_env, {"HARNESS_PYTHON": python})
        self.sh(self.workload.setup_script)
        self.input = (path / "input").read_bytes()

    def sh(self, script):
        return subprocess.check_output(script, shell=True, cwd=self.path, env=self.env, text=True)

    def output(self, **levels):
        options = self.benchmark.space.options
        trial = self.workload.render(tuple(levels.get(o, options[o][-1]) for o in options))
        for program in self.benchmark.requires:
            require(program)
        self.sh(trial["prepare"] or ":")
        with open(self.path / (trial["stdout"] or os.devnull), "wb") as stdout:
            command = list(map(with_python, trial["command"]))
            subprocess.run(
                command,
                cwd=self.path,
                env=self.env,
                stdout=stdout,
                stderr=subprocess.PIPE,
                check=True,
            )
        return (self.path / self.benchmark.file_metrics["size_bytes"].text).read_bytes()


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("is_oldest", [False, True], ids=["this Python", "Python 3.6"])
def test_inputs_are_the_same_bytes_everywhere(tmp_path, name, is_oldest):
    python = oldest_python() if is_oldest else sys.executable
    folder = Folder(tmp_path, name, "", python)
    assert hashlib.sha256(folder.input).hexdigest()[:16] == INPUTS[name]


@pytest.mark.parametrize(("name", "size"), [("xz", 160), ("x264", 288), ("sqlite", 108)])
def test_every_level_runs(tmp_path, name, size):
    folder = Folder(tmp_path, name, "params: {scale: 0.02}")
    assert folder.benchmark.space.size == size
    options = {**folder.benchmark.space.options, **folder.workload.vocabulary}
    for step in range(max(map(len, options.values()))):
        assert folder.output(**{o: list(ls)[step % len(ls)] for o, ls in options.items()})
    assert name in folder.sh(folder.benchmark.version).lower()


@pytest.mark.parametrize("name", INPUTS)
def test_scale_multiplies_the_input(tmp_path_factory, name):
    small, large = (
        len(Folder(tmp_path_factory.mktemp(name), name, f"params: {{scale: {scale}}}").input)
        for scale in (0.125, 0.5)
    )
    assert large / small == pytest.approx(4, rel=0.03)


def test_xz_compresses_the_users_file_whatever_the_login_sets(tmp_path, monkeypatch):
    monkeypatch.setenv("XZ_OPT", "--format=lzma")
    (tmp_path / "mine.txt").write_text("my own text")
    output = Folder(tmp_path, "xz", "input: mine.txt").output(preset="0")
    assert lzma.decompress(output, lzma.FORMAT_XZ) == b"my own text"


def test_xz_options_change_the_output(tmp_path):
    folder, usual = Folder(tmp_path, "xz"), {"preset": "3", "extreme": "0"}
    changes = [{}, {"preset": "6"}, {"extreme": "1"}, {"check": "none"}, {"memlimit": "16MiB"}]
    assert len({folder.output(**usual | change) for change in changes}) == len(changes)


def test_x264_options_change_the_output_but_asm_does_not(tmp_path):
    folder = Folder(tmp_path, "x264", "params: {scale: 0.4}")
    changes = dict.fromkeys(["deblock", "fast_pskip", "mbtree", "mixed_refs", "weightb"], "0")
    changes |= {"rc_lookahead": "20", "ref": "1", "partitions": "none"}
    usual = folder.output()
    assert all(folder.output(**{name: level}) != usual for name, level in changes.items())
    assert folder.output(asm="0") == usual


def test_sqlite_applies_its_pragmas_to_the_users_rows(tmp_path):
    (tmp_path / "mine.txt").write_text("my own row\nand another")
    folder = Folder(tmp_path, "sqlite", "input: mine.txt")
    database = folder.output(page_size="512", journal_mode="WAL", synchronous="ON")
    page_size, is_wal = int.from_bytes(database[16:18], "big"), database[18] == 2
    assert (page_size, is_wal) == (512, True)
    assert b"my own row" in database


@pytest.mark.parametrize(
    ("name", "level"), [("synchronous", "FUL"), ("journal_mode", "it's"), ("page_size", "1000")]
)
def test_sqlite_fails_on_a_level_that_it_would_ignore(tmp_path, name, level):
    with pytest.raises(subprocess.CalledProcessError) as caught:
        Folder(tmp_path, "sqlite").output(**{name: level})
    assert f"answered {name}={level} with" in caught.value.stderr.decode()
