"""Follows each guide, and the demo, with fewer and shorter trials."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.guides import Reader
from tests.support.pages import ROOT, blocks
from tests.support.programs import require


def table_headers(text):
    """Lines that are only column names. They stay the same whatever is measured."""
    is_header = re.compile(r" *[a-z_]+( [a-z]+)?(  +(90% )?[a-z_]+( [a-z]+)?){3,}").fullmatch
    headers = {" ".join(line.split()) for line in text.splitlines() if is_header(line)}
    # A few trials may show no effect, and so no table of effects.
    return {each for each in headers if not each.startswith("option share ")}


def follow(reader, page, may_fail=(), until=None):
    """All that was printed. A command that has a word of `may_fail` may end with status 1."""
    printed = ""
    for _, command, shown, done in reader.follow(ROOT / "docs" / page, until):
        statuses = (0, 1) if set(may_fail) & set(command.split()) else (0,)
        assert done.returncode in statuses, f"{command}\n{done.stdout}{done.stderr}"
        assert table_headers(shown) <= table_headers(done.stdout), f"{command}\n{done.stdout}"
        printed += done.stdout
    return printed


def needs(*programs):
    for program in programs:
        require(program)


def test_sweeping_a_lab(tmp_path):
    needs("xz", "gzip")
    reader = Reader(tmp_path, {"random: 20": "random: 2"})
    follow(reader, "tutorial.md")
    assert (reader.folder / "gzip.csv").read_text().count("\ngzip,here,") == 8 * 3
    assert "gzip" in (reader.folder / "report.html").read_text()


def test_predicting_a_new_machine(tmp_path):
    needs("xz")
    smaller = {"scale: 0.5": "scale: 0.05", "random: 40": "random: 10"}
    printed = follow(Reader(tmp_path, smaller), "new-machine.md")
    assert "8 of 160 configurations are measured" in printed


def test_real_programs(tmp_path):
    needs("gcc", "zstd", "redis-server", "redis-benchmark")
    smaller = {"O: [1, 2, 3]": "O: [2]", "to: 19": "to: 7", "-n 20000": "-n 500"}
    printed = follow(Reader(tmp_path, smaller), "programs.md", may_fail=["waves.yaml"])
    assert "check: exit status 1" in printed


def test_tuning(tmp_path):
    needs("gcc")
    reader = Reader(tmp_path, {"optimize: 80": "optimize: 5"})
    assert "waves.c -o waves\n./waves" in follow(reader, "tuning.md", may_fail=["run"])


def test_comparing(tmp_path):
    reader = Reader(tmp_path, {"hash, tree]": "hash]"})
    printed = follow(reader, "compare.md")
    assert "revision=HEAD is worse than revision=v1.0" in printed and " Change 13\n" in printed


def test_history(tmp_path):
    printed = follow(Reader(tmp_path, {"hash, tree]": "hash]"}), "history.md")
    assert "slower with mode=hash" in printed and " Change 13\n" in printed


def test_choosing_a_platform(tmp_path):
    needs("cc", "gcc")
    reader = Reader(tmp_path, {"[50, 100]": "[1]"})
    printed = follow(reader, "platform.md", until="Using run times that were measured elsewhere")
    assert "Predicted fastest platform" in printed


def test_the_demo_answers_its_questions_and_names_the_report(tmp_path):
    needs("xz", "x264", "cc", "perf")
    smaller = {
        # The other tests' load would hide a small change in the wall time of so short a program.
        "    build: cc -O1 -fno-inline": "    objective: {minimize: user_s}\n"
        "    build: sed -i s/16384/4096/ tally.c && cc -O1 -fno-inline",
        "local: true}": f"local: true, workdir: {tmp_path}}}",
        "local: true\nbenchmarks": f"local: true\n    workdir: {tmp_path}\nrepeats: 1\nbenchmarks",
        "scale: 0.5": "scale: 0.05",
        "scale: 0.25": "scale: 0.05",
        "repeats: 5": "repeats: 2",
        "make_video.py 0.25": "make_video.py 0.05",
        "optimize: 16": "optimize: 4",
    }
    reader = Reader(tmp_path, smaller)
    reader.shrink()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "scripts/demo.sh"],
        cwd=reader.folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"^here +done", done.stdout, re.M)
    steps = re.findall(r"^== (\w+):", done.stdout, re.M)
    assert steps == ["Predict", "Check", "Tune", "Compare", "Explain"]
    assert re.search(r"mode=hash .* worse .* Save memory$", done.stdout, re.M)
    assert re.search(r"^is_known ", done.stdout, re.M)
    assert Path(done.stdout.rpartition(": ")[2].strip()).stat().st_size > 10_000

    opening = [block for block in blocks(ROOT / "README.md") if block.language == "console"]
    for command, shown in (each for block in opening[:2] for each in block.commands()):
        assert f"$ {command}\n" in done.stdout
        assert set() < table_headers(shown) <= table_headers(done.stdout)
