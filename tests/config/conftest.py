import textwrap

import pytest

from harness.config.inventory import read_inventory


@pytest.fixture
def read(tmp_path):
    """Reads an inventory from its text, with other files beside it."""

    def read(inventory, files=None):
        for name, text in {"lab.yaml": inventory, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return read_inventory(tmp_path / "lab.yaml")

    return read


@pytest.fixture
def own(read):
    """Reads a benchmark from the text of its file, less the name."""

    def own(text, files=None, entry=""):
        files = {"b.yaml": textwrap.dedent(text).lstrip("\n") + "\nname: b\n", **(files or {})}
        return read(f"machines: [a]\nbenchmarks:\n- {{use: b.yaml, {entry}}}", files).benchmarks[0]

    return own
