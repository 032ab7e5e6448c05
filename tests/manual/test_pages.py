"""What can be checked in every page without measuring anything."""

import re
import shlex
from urllib.parse import unquote, urlsplit

import pytest
import typer
import yaml

from harness.cli.main import build_app
from harness.config.inventory import read_inventory
from tests.support.comparisons import git, make_repository
from tests.support.guides import Reader
from tests.support.pages import PAGES, anchors, blocks, links

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def as_text(text):
    return yaml.load(text, yaml.BaseLoader)


@every_page
def test_every_link_leads_somewhere(page):
    broken = []
    for link in map(urlsplit, links(page)):
        target = page.parent / unquote(link.path) if link.path else page
        is_found = target.exists() and (not link.fragment or link.fragment in anchors(target))
        if not link.scheme and not is_found:
            broken.append(link.geturl())
    assert not broken


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} - set(links(PAGES[0])) == set()


@pytest.fixture(scope="module")
def program():
    return typer.main.get_command(build_app())


@every_page
def test_every_command_has_the_flags_that_it_is_given(page, program):
    for line in (line for block in blocks(page) for line, _ in block.commands()):
        if line.startswith("harness "):
            command, words = program, shlex.split(line, comments=True)[1:]
            while words and hasattr(command, "commands") and not words[0].startswith("-"):
                command = command.commands[words.pop(0)]
            command.make_parser(command.context_class(command)).parse_args(words)


@every_page
def test_an_example_that_is_quoted_is_the_one_that_is_shipped(page):
    for block in blocks(page):
        if block.language == "yaml" and (
            quoted := re.match(r"[^[]*\[inventories/[^]]+\]\(([^)]+)\)", block.introduction)
        ):
            path = page.parent / quoted[1]
            shipped = path / "lab.yaml" if path.is_dir() else path
            assert as_text(block.text) == as_text(shipped.read_text())


def inventory_around(example):
    """None for a fragment, or for YAML that is not ours."""
    machines = {"machines": ["lab1"]}
    if isinstance(example, dict) and example.keys() & {"machines", "benchmarks"}:
        return {**machines, "benchmarks": ["xz"], **example}
    if isinstance(example, dict) and "command" in example:
        return {**machines, "benchmarks": [{"name": "example", **example}]}
    return None


def plant_files(folder, text):
    for name in ["ssh_config", *re.findall(r"key: ~/(\S+)", text)]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    for name in re.findall(r"(?<![\w/.~-])(?:\./)?(\w[\w/-]*\.[a-z]\w{0,3})\b", text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / name).exists():
            (folder / name).write_text(f"name: {(folder / name).stem}\ncommand: 'true'\n")


@every_page
def test_every_inventory_and_benchmark_is_valid(page, tmp_path, monkeypatch):
    """They are only read, so they may name any host."""
    folder = tmp_path / "lab"
    monkeypatch.setenv("HOME", str(folder))
    for block in blocks(page):
        inventory = block.language == "yaml" and inventory_around(as_text(block.text))
        if not inventory or "](../inventories/" in block.introduction:
            continue
        if not folder.exists():
            git(folder, "tag", "v1.0", make_repository(folder, ["true"] * 2)[0])
        plant_files(folder, block.text)
        if name := re.match(r"name: (\w+)", block.text):
            (folder / f"{name[1]}.yaml").write_text(block.text)  # a later example may use it
        (folder / "example.yaml").write_text(yaml.dump(inventory))
        read = read_inventory(folder / "example.yaml", with_designs="list:" not in block.text)
        assert not read.warnings


def test_a_guide_is_never_run_on_another_host(tmp_path):
    reader = Reader(tmp_path)
    (reader.folder / "far.yaml").write_text("machines: ['127.0.0.1:1']\nbenchmarks: [xz]\n")
    with pytest.raises(AssertionError, match="another host"):
        reader.type("harness run far.yaml --dry-run")
