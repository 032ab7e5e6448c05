"""Each mistake gets its file, its line and a fix. `#!` marks the line."""

import pytest

from harness.config.document import MOST_BYTES
from harness.config.inventory import read_inventory
from harness.errors import InputError

M = "benchmarks: [xz]\nmachines:\n- first\n"
B = "machines: [a]\nbenchmarks:\n- sqlite\n"
T = "machines: [a]\nbenchmarks: [xz]\n"
X = "command: p {x}\n"
SWITCHES = "command: p " + " ".join(f"{{o{n}}}" for n in range(30)) + "\noptions:\n"
SWITCHES += "".join(f"  o{n}: [off, on]\n" for n in range(30))

IN_INVENTORY = [
    ("#!", "key: value"),
    ("machines: [a] #!", "add 'benchmarks:'"),
    ("benchmarks: [xz]\nmachines: [] #!", "list at least one"),
    ("benchmarks: [xz]\nmachnes: [a] #!", "did you mean 'machines'"),
    ("benchmarks: [xz]\nmachines: [n[1-3]] #!", "quotes around a range"),
    ("benchmarks: [xz]\nmachines: [a #!\nseed: 1", "closing brackets"),
    (T + "machines: [b] #!", "first on line 1"),
    (T + "--- #!\nseed: 1", "remove this '---'"),
    (T + "repeats: three #!", "count such as 3"),
    (T + "repeats: 0 #!", "count such as 3"),
    (T + "repeats: {min: 5, max: 4} #!", "raise max"),
    (T + "repeats: {spread: 0.02} #!", "such as 5%"),
    (T + "seed: 1.5 #!", "whole number"),
    (T + "vary: [ASLR] #!", "'aslr'"),
    (T + "ssh_config: ~no-such-user/config #!", "correct the path"),
    (T + "defaults: {name: x} #!", "move it"),
    (M + "- first #!", "give each a 'name:'"),
    (M + "- host: a\n  usr: b #!", "did you mean 'user'"),
    (M + "- host: a\n\tuser: b #!", "spaces, not tabs"),
    (M + "- host: a\n  port: 70000 #!", "65535"),
    (M + "- host: a\n  key: absent #!", "correct the path"),
    (M + "- host: a\n  cpus: 3-2 #!", "such as 2-3"),
    (M + "- host: a\n  cpus: 0-99999999999999 #!", "such as 2-3"),
    (M + "- host: a\n  transport: telnet #!", "'openssh'"),
    (M + "- host: a\n  env: [A=1] #!", "a mapping"),
    (M + "- host: a\n  env: {A=1: b} #!", "NAME: value"),
    (M + "- host: a\n  nodes: 2 #!", "add 'slurm:'"),
    (M + "- host: a\n  slurm: {partiton: x} #!", "did you mean 'partition'"),
    (M + "- local: true\n  host: a #!", "remove one"),
    (M + "- local: maybe #!", "true or false"),
    (M + "- user: me #!", "'local: true'"),
    (M + "- -oProxyCommand=x #!", "user@host:port"),
    (M + "- lab1, lab2 #!", "user@host:port"),
    (M + "- n[9-1] #!", "write 1-9"),
    (M + "- n[1-99999999999999999999999] #!", "5,000 machines"),
    (M + "- a[1-999]b[1-999]c[1-999] #!", "5,000 machines"),
    (M + "- {name: one, host: 'n[1-2]'} #!", "same range"),
    (B + "- x265 #!", "did you mean 'x264'"),
    (B + "- ./absent.yaml #!", "paths start at"),
    (B + "- sqlite #!", "give each a 'name:'"),
    (B + "- command: p #!", "add 'name:'"),
    (B + "- use: xz\n  options:\n    presets: [1] #!", "did you mean 'preset'"),
    (B + "- use: x264\n  options:\n    rc-lookahead: [1] #!", "did you mean 'rc_lookahead'"),
    (B + "- use: xz\n  options:\n    extreme: [maybe] #!", "choose from 0, 1"),
    (B + "- use: xz\n  params:\n    scael: 2 #!", "did you mean 'scale'"),
    (B + "- use: xz\n  params:\n    scale: big #!", "positive number"),
    (B + "- use: xz\n  input: absent #!", "there is no file"),
    (B + "- use: xz\n  design: random #!", "{random: 30}"),
    (B + "- use: xz\n  design: {random: 0} #!", "such as 3N"),
    (B + "- use: xz\n  design: {random: 5, fractional: 3} #!", "keep one"),
    (B + "- use: xz\n  design: {budget: 5} #!", "add adaptive"),
    (B + "- use: xz\n  design: {list: absent.csv} #!", "absent.csv cannot be read"),
    (B + "- use: xz\n  design: {transfer: {source: b}} #!", "choose from a"),
    (B + "- use: xz #!\n  repeats: 6249", "1,000,164 trials"),
]
IN_BENCHMARK = [
    ("timeout: 5 #!", "add 'command:'"),
    ("command: p\ntimeout: 10m #!", "without a unit"),
    ("command: p\ntimeout: nan #!", "must be"),
    ("command: p\nwarmups: 1 #!", "did you mean 'warmup'"),
    ("timeout: 5\ncommand: {python} a.py #!", "put quotes"),
    ("timeout: 5\ncommand: [p, {x}] #!", "put quotes"),
    ("timeout: 5\ncommand: p 'a #!", "close it"),
    ("timeout: 5\ncommand: !p a #!", "put quotes"),
    ('timeout: 5\ncommand: "p \\0" #!', "remove it"),
    ('timeout: 5\ncommand: "p \\ud800" #!', "remove it"),
    ("shell: true\ncommand: [p] #!", "one string"),
    ("command: p\nfiles:\n- absent #!", "there is no file"),
    ("command: p\nfiles: [*.c] #!", "starts with *"),
    ("command: p\nfiles: [b.yaml]\nstdout: ./b.yaml #!", "overwrite an input"),
    ("command: p {y}\noptions:\n  x: [1] #!", "put {x} in the command"),
    ("command: p\nparams:\n  x: 1 #!", "put {x} in the command"),
    ("command: p {status}\noptions:\n  status: [1] #!", "reserved"),
    ("command: p\noptions:\n  a.b: [1] #!", "rename it"),
    (X + "options:\n  x: [] #!", "list some"),
    (X + "options:\n  x: [1, 1] #!", "keep one"),
    (X + "options:\n  x: [[1]] #!", "put quotes"),
    (X + "options:\n  x: [1]\n  x: [2] #!", "repeated key"),
    (X + "options: {x: [1]}\nparams: {x: 1} #!", "also in options"),
    (X + "options: {x: [1]}\nsetup: make {x} #!", "use 'prepare'"),
    (X + "options: {x: [1]}\nprepare: echo ${x} #!", "ambiguous"),
    (X + "options: {x: [a b]}\nprepare: echo `p {x}` #!", "set a shell variable"),
    (X + "options: {x: [1]}\nexclude: [{x: 1}] #!", "no configuration is left"),
    (X + "options: {x: [1]}\nexclude:\n- {y: 1} #!", "choose from x"),
    (X + "options: {x: [on]}\nexclude:\n- {x: ON} #!", "did you mean 'on'"),
    (X + "options: {x: [1]}\ndefault_levels: {y: 1} #!", "choose from x"),
    ("options: {x: {a: [b, c]}}\ncommand: p -{x} #!", "put spaces around it"),
    ("options: {x: {a: []}}\ncommand: '{x}' #!", "start it with a program"),
    ("command: p\nmetrics:\n  m: {regex: 'a'} #!", "put one (...)"),
    ("command: p\nmetrics:\n  m: {regex: '('} #!", "not valid"),
    ("command: p\nmetrics:\n  m: {regex: ''} #!", "{file_size: FILE}"),
    ('command: p\nmetrics:\n  m: {regex: "(\\d)"} #!', "single quotes"),
    ("command: p\nmetrics:\n  time_s: {file_size: a} #!", "reserved"),
    ("design: full #!\n" + SWITCHES, "3,221,225,472 trials"),
    ("design: {random: 400000} #!\n" + SWITCHES, "1,200,000 trials"),
    ("design: {fractional: 25} #!\n" + SWITCHES, "design"),
]


def check(reader, name, text, fix):
    line = text[: text.index("#!")].count("\n") + 1
    with pytest.raises(InputError) as caught:
        reader(text)
    assert f"{name}:{line}: " in str(caught.value)
    assert fix in str(caught.value)


@pytest.mark.parametrize(("text", "fix"), IN_INVENTORY, ids=range(len(IN_INVENTORY)))
def test_in_an_inventory(read, text, fix):
    check(read, "lab.yaml", text, fix)


@pytest.mark.parametrize(("text", "fix"), IN_BENCHMARK, ids=range(len(IN_BENCHMARK)))
def test_in_a_benchmark_file(own, text, fix):
    check(own, "b.yaml", text, fix)


@pytest.mark.parametrize(
    ("first", "pattern"),
    [("x", "[@]"), ("x" * 100_000, "[@]"), ("{a: b}", "{<<: [@]}"), ("{a: b}", "{@}")],
    ids=["lists", "long text", "merged lists", "repeated merges"],
)
def test_an_alias_bomb_is_refused(read, first, pattern):
    lines = [f"a0: &a0 {first}"]
    for n in range(9):
        item = f"<<: *a{n}" if pattern == "{@}" else f"*a{n}"
        lines.append(f"a{n + 1}: &a{n + 1} " + pattern.replace("@", ", ".join([item] * 10)))
    with pytest.raises(InputError, match="aliases written out"):
        read("\n".join(lines))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a: &a [*a]", "aliases written out"),
        (b"a: " + b"[" * 2000, "nested too deeply"),
        (b"#" * (MOST_BYTES + 1), "over the limit"),
        (b"machines: [caf\xe9]", "save it as UTF-8"),
    ],
    ids=["endless", "deep", "large", "latin-1"],
)
def test_a_file_that_cannot_be_read(tmp_path, content, message):
    (tmp_path / "lab.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_inventory(tmp_path / "lab.yaml")


def test_a_mistake_in_env_does_not_show_the_value(read):
    with pytest.raises(InputError) as caught:
        read(M + "- {host: a, env: TOKEN=hunter2}")
    assert "hunter2" not in str(caught.value)
