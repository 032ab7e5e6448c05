import pytest

from harness.errors import InputError

FILE = """
options: {O: [1, 2, s]}
ranges:
  unroll: {from: 1, to: 32}
switches:
  flags: {names: [unroll-loops, fast-math], on: '-f{name}', off: '-fno-{name}'}
constraints: ["O == 's' or unroll * O <= 8", "fast-math == 'off' or O != 1"]
command: cc -O{O} {flags} -u{unroll}
"""


@pytest.mark.parametrize(
    ("keys", "levels"),
    [
        ("from: -1, to: 2", "-1 0 1 2"),
        ("from: 0, to: 0.4, step: 0.1", "0 0.1 0.2 0.3 0.4"),
        ("from: -0.50, to: 1.0, step: 0.5", "-0.5 0 0.5 1"),
        ("from: 1, to: 10, step: 4", "1 5 9"),
        ("from: 1e-3, to: 1e2, times: 10", "0.001 0.01 0.1 1 10 100"),
        ("from: 1048576, to: 4194304, times: 2", "1048576 2097152 4194304"),
        ("from: 1, to: 2, times: 1.15", "1 1.15 1.3225 1.52088 1.74901"),
        ("from: 1, to: 11, times: 1.3, whole: true", "1 2 3 4 5 6 8 11"),
        ("from: -0.4, to: 3, step: 1.45, whole: true", "0 1 3"),
    ],
)
def test_a_range_is_spelled_as_a_person_would(own, keys, levels):
    benchmark = own(f"ranges: {{x: {{{keys}}}}}\ncommand: p {{x}}")
    assert benchmark.space.options == {"x": levels.split()}


def test_switches_stand_for_their_words(own):
    benchmark = own(FILE)
    assert benchmark.space.size == 8 * 2 + 4 * 4 + 32 * 4
    command = benchmark.workload.render(("2", "3", "off", "on"))["command"]
    assert command == ["cc", "-O2", "-fno-unroll-loops", "-ffast-math", "-u3"]


@pytest.mark.parametrize(
    ("entry", "changed"),
    [
        ("options: {unroll: [4, 2], fast-math: off}", {"unroll": ["4", "2"], "fast-math": ["off"]}),
        ("ranges: {unroll: {from: 2, to: 3}}", {"unroll": ["2", "3"]}),
        ("ranges: {O: {from: 2, to: 3}}", {"O": ["2", "3"]}),
        ("options: {O: s}", {"O": ["s"]}),
        ("switches: {flags: {names: [fast-math]}}", {"unroll-loops": None}),
    ],
)
def test_an_inventory_narrows_them_as_it_does_options(own, entry, changed):
    expected = {name: lv for name, lv in (own(FILE).space.options | changed).items() if lv}
    benchmark = own(FILE, entry=entry)
    assert list(benchmark.space.options.items()) == list(expected.items())
    assert "-fno-fast-math" in benchmark.workload.render(benchmark.configurations[0])["command"]


def test_an_inventory_replaces_the_constraints(own):
    assert own(FILE, entry="constraints: []").space.size == 3 * 32 * 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ranges: {y: {from: 3, to: 1}}", "swap them"),
        ("ranges: {y: {from: 1}}", "add 'to:'"),
        ("ranges: {y: 1-19}", "expected {from: 1"),
        ("ranges: {y: {from: 1, to: 4k}}", "without a unit"),
        ("ranges: {y: {from: 1, to: inf}}", "expected a number"),
        ("ranges: {y: {from: 0, to: 8, times: 2}}", "over 0"),
        ("ranges: {y: {from: 0, to: 8, step: 0}}", "over 0"),
        ("ranges: {y: {from: 0.1, to: 0.9}}", "add a step"),
        ("ranges: {y: {from: 1, to: 1e12}}", "take larger"),
        ("ranges: {x: {from: 1, to: 2}}", "also in options"),
        ("switches: {f: {names: [a, a], on: '-{name}'}}", "also in switches"),
        ("switches: {f: {names: [a, b], on: -f}}", "use {name}"),
        ("switches: {f: {names: [a]}}", "same words"),
        ("switches: {f: {names: [-fa], on: '{name}'}}", "'-fa' must have"),
        ("switches: {x: {names: [a], on: -a}}", "also in options"),
        ("constraints: ['x-1 > 0']", "a minus needs spaces"),
        ("constraints: ['mode == fast']", "needs quotes"),
        ("constraints: [mode == 'fats']", "did you mean 'fast'"),
        ("constraints: ['mode > 1']", "not numbers"),
        ("constraints: ['O * x < 9']", "O == 's' or"),
        ("constraints: ['x = 1']", "write =="),
        ("constraints: ['x + 1']", "neither true nor false"),
        ("constraints: ['(x < 1']", "closing"),
        ("constraints: ['x / 0 < 1']", "divides by zero"),
        ("constraints: ['x > 5']", "no configuration is left"),
        ("constraints: ['x < 9 ** 9 ** 9']", "too large"),
        ("constraints: ['abs(x) < 1']", "no functions"),
        (f"constraints: ['{'(' * 2000}x{')' * 2000} < 1']", "nested"),
        (f"constraints: ['x{' % 7' * 2000} < 1']", "nested"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_reported_with_its_line(own, line, cause):
    options = "options: {x: [1, 2], O: [1, s], mode: [fast, slow]}"
    with pytest.raises(InputError, match=r"b\.yaml:2: ") as caught:
        own(f"{options}\n{line}\ncommand: p {{x}} {{O}} {{mode}}")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("params", "levels"),
    [
        ("size: 12, mode: any", "1 2 3 4 6"),
        ("size: -10, mode: any", "1 2 5"),
        ("size: 12, mode: it's", "1 2"),
    ],
)
def test_a_constraint_may_name_a_param(own, params, levels):
    rules = """["size % block == 0", "mode == 'any' or block < 3"]"""
    text = (
        f"params: {{size: 1, mode: x}}\nranges: {{block: {{from: 1, to: 8}}}}\nconstraints: {rules}"
    )
    benchmark = own(f"{text}\ncommand: p {{block}}", entry=f"params: {{{params}}}")
    assert list(benchmark.definition.space) == [(level,) for level in levels.split()]
