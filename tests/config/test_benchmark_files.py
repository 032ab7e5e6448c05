import pytest

from agent.names import PYTHON_MARK

ZSTD = """
    requires: [zstd]
    version: zstd --version
    files: [corpus.txt]
    setup: ./make-input.sh {scale}
    prepare: rm -f out.zst
    params: {scale: 1}
    options:
      level: [1, 3, 19]
      long: {off: [], on: [--long=27]}
    exclude:
      - {level: 1, long: on}
    command: zstd -q -{level} {long} -c corpus.txt
    env: {A: x, B: y}
    stdout: out.zst
    metrics:
      size_bytes: {file_size: out.zst}
      ratio: {regex: 'x(\\d+)'}
    warmup: 1
    timeout: 60
"""
CORPUS = {"corpus.txt": "text"}


def commands(benchmark):
    return [benchmark.workload.render(each)["command"] for each in benchmark.configurations]


def fingerprints(benchmark):
    return {benchmark.workload.fingerprint(benchmark.workload.render(c)) for c in benchmark.space}


def test_every_key(own):
    zstd = own(ZSTD, CORPUS)
    assert len(zstd.configurations) == 5
    assert zstd.workload.render(("19", "on")) == {
        "command": ["zstd", "-q", "-19", "--long=27", "-c", "corpus.txt"],
        "prepare": "rm -f out.zst",
        "stdout": "out.zst",
        "env": {"A": "x", "B": "y"},
    }
    assert (zstd.requires, zstd.version, zstd.timeout_s) == (["zstd"], "zstd --version", 60)
    assert (zstd.workload.setup_script, zstd.workload.warmup) == ("./make-input.sh 1", 1)
    assert (zstd.metrics, zstd.regex_metrics) == (["size_bytes", "ratio"], {"ratio": r"x(\d+)"})
    assert zstd.file_metrics["size_bytes"].text == "out.zst"


def test_a_name_and_a_command_are_enough(own):
    least = own("command: true")
    assert (commands(least), least.timeout_s, least.workload.warmup) == ([["true"]], 3600, 0)


def test_levels_stay_as_typed(own):
    typed = ["OFF", "no", "010", "1.10", "1:1", "1e3", "0x1F", "null", "~", "2020-01-01", "1_0"]
    benchmark = own(f"command: echo {{x}}\noptions:\n  x: [{', '.join(typed)}, '']")
    assert commands(benchmark) == [["echo", level] for level in [*typed, ""]]


def test_a_command_is_split_before_levels_are_put_in(own):
    text = "command: \"{python} 'a b' -{x} {x} {other} $HOME '>'\"\noptions: {x: ['c; d']}"
    assert commands(own(text)) == [[PYTHON_MARK, "a b", "-c; d", "c; d", "{other}", "$HOME", ">"]]


def test_ways_to_give_a_levels_words(own):
    text = "command: [p, '{x}']\noptions:\n  x: {a: , b: null, c: -n 2, d: [-n 2, null]}"
    assert commands(own(text)) == [["p"], ["p"], ["p", "-n", "2"], ["p", "-n 2", "null"]]


def test_an_inventory_overrides_keys_and_narrows_options(own):
    entry = "options: {level: [3], long: on}, params: {scale: 4}, env: {B: z}, timeout: 5"
    zstd = own(ZSTD, CORPUS, entry)
    assert commands(zstd) == [["zstd", "-q", "-3", "--long=27", "-c", "corpus.txt"]]
    assert (zstd.workload.setup_script, zstd.timeout_s) == ("./make-input.sh 4", 5)
    assert zstd.workload.fixed_env == {"A": "x", "B": "z"}


def test_default_levels_hold_until_an_inventory_asks_for_more(own):
    text = "command: p {x}\noptions: {x: {a: [], b: [-b]}}\ndefault_levels: {x: a}"
    assert commands(own(text)) == [["p"]]
    assert commands(own(text, entry="options: {x: [a, b]}")) == [["p"], ["p", "-b"]]


def test_paths_start_at_the_file_that_names_them(read, tmp_path):
    text = """
        machines: [a]
        benchmarks:
          - &first {use: sub, input: mine.txt, files: }
          - {<<: *first, name: second}
    """
    files = {"sub/benchmark.yaml": "name: b\ncommand: p\nfiles: [data, ../up.txt]"}
    files |= dict.fromkeys(["mine.txt", "up.txt", "sub/data/a/b", "sub/data/.git/HEAD"], "")
    for benchmark in read(text, files).benchmarks:
        assert {file.name: file.path.resolve() for file in benchmark.workload.files} == {
            "data/a/b": tmp_path / "sub/data/a/b",
            "input": tmp_path / "mine.txt",
            "up.txt": tmp_path / "up.txt",
        }


def test_a_folder_is_sent_without_the_campaigns_own_files(own):
    benchmark = own("command: p\nsource: .", {"lab.db": "", ".lab.db.lock": "", "main.c": ""})
    assert [file.name for file in benchmark.workload.files] == ["main.c"]


@pytest.mark.parametrize(
    "entry",
    [
        "command: 'zstd -{level} {long} -c corpus.txt'",
        "prepare: sync",
        "shell: true",
        "setup: 'make {scale}'",
        "params: {scale: 2}",
        "files: other/corpus.txt",
        "env: {A: z}",
        "stdout: other.zst",
        "warmup: 2",
    ],
)
def test_what_changes_the_workload(own, entry):
    files = CORPUS | {"other/corpus.txt": "other text"}
    assert not fingerprints(own(ZSTD, files)) & fingerprints(own(ZSTD, files, entry))


@pytest.mark.parametrize(
    "entry",
    [
        "timeout: 1",
        "design: {random: 2}",
        "repeats: 9",
        "metrics: {new: {file_size: x}}",
        "options: {level: [19, 3, 1]}",
        "files: moved/corpus.txt",
        "command: [zstd, -q, '-{level}', '{long}', -c, corpus.txt]",
    ],
)
def test_what_leaves_the_workload_the_same(own, entry):
    files = CORPUS | {"moved/corpus.txt": "text"}
    assert fingerprints(own(ZSTD, files)) == fingerprints(own(ZSTD, files, entry))


def test_comments_and_order_leave_the_workload_the_same(own):
    turned = ZSTD.replace("{A: x, B: y}", "{B: y, A: x}  # turned")
    assert fingerprints(own(ZSTD, CORPUS)) == fingerprints(own(turned, CORPUS))


def test_swapping_files_of_one_name_changes_the_workload(own):
    text = "command: p\nfiles: [a, b]"
    before = fingerprints(own(text, {"a/x": "1", "b/x": "2"}))
    assert before != fingerprints(own(text, {"a/x": "2", "b/x": "1"}))


@pytest.mark.parametrize("shell", ["true", "false"])
@pytest.mark.parametrize(
    ("command", "options", "now"),
    [
        ("p {x} {y} -3", "{x: [a], y: {on: [-y], off: []}}", ("a", "off")),
        ("p {x} -3 {y}", "{y: {on: [-y], off: []}, x: [a, b]}", ("off", "a")),
        ("p {x} -{y}", "{x: [a], y: [1, 3]}", ("a", "3")),
        ("p {x} {y}", "{x: [a], y: {on: [-3], off: []}}", ("a", "on")),
        ("p {renamed} -3", "{renamed: {first: a}}", ("first",)),
        ("p {x} -{y}", "{x: [a], y: [1, 2]}", None),
    ],
)
def test_a_new_option_keeps_trials_whose_command_is_the_same(own, shell, command, options, now):
    old = own(f"shell: {shell}\ncommand: p {{x}} -3\noptions: {{x: [a]}}").workload
    new = own(f"shell: {shell}\ncommand: {command}\noptions: {options}").workload
    assert new.recognise({"x": "a"}, old.fingerprint(old.render(("a",)))) == now
