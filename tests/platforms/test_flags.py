import json
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.platform.source.flags import allowed
from harness.platform.source.units import read_database


def test_flags_that_give_source_its_meaning_are_kept():
    flags = allowed(["-Iinc", "-D", "N=8", "-UX", "-std=c99", "-mavx2", "-xc++"], Path("/project"))
    assert flags.words == ("-I", "/project/inc", "-D", "N=8", "-U", "X", "-std=c99", "-mavx2")
    assert flags.cpp
    assert not flags.refused


@pytest.mark.parametrize(
    "words",
    [
        *("-fplugin=./own.so", "-B./tools", "-B ./tools", "-wrapper ./tool", "-specs=own.specs"),
        *("@more-flags", "-o out", "-MF -Ideps", "-Wp,-MD,deps", "-save-temps", "-D@file"),
        *("-fdump-tree-all=out", "-Xpreprocessor -DX", "-xassembler", "-fmodule-mapper=|tool"),
    ],
)
def test_flags_that_run_programs_or_write_files_are_refused(words):
    flags = allowed(words.split(), Path("/project"))
    assert flags.words == ()
    assert flags.refused


def test_a_database_gives_each_file_its_flags(tmp_path):
    entries = [
        {"directory": "build", "file": "../a.c", "command": "g++ -I../inc '-DS=\"a b\"' -c ../a.c"},
        {"directory": str(tmp_path), "file": "b.c", "arguments": ["cc", "-DB", "b.c"]},
        {"directory": str(tmp_path), "file": "start.S", "command": "cc start.S"},
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    files = read_database(tmp_path / "compile_commands.json")
    assert {file.name: (flags.words, flags.cpp) for file, flags in files.items()} == {
        "a.c": (("-I", str(tmp_path / "inc"), "-D", 'S="a b"'), True),
        "b.c": (("-D", "B"), None),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "is not JSON"),
        ("{}", "not a compilation database"),
        ('[{"directory": "."}]', "entry 1: file"),
        ('[{"directory": ".", "file": "a.c", "command": "cc \'a"}]', "entry 1: No closing"),
    ],
)
def test_a_bad_database_is_explained(tmp_path, text, cause):
    (tmp_path / "compile_commands.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_database(tmp_path / "compile_commands.json")
