import itertools
import math
import random
from fractions import Fraction

import pytest

from harness.benchmark.space import Space
from harness.errors import InputError

NUMBERS = {
    "a": [str(n) for n in range(-3, 9)],
    "b": ["0", "0.1", "0.3", "0.5", "1", "2", "3"],
    "c": ["12", "1", "6", "4", "3", "2"],
}


def span(first, last):
    return [str(n) for n in range(first, last + 1)]


def arithmetic(generator, depth):
    if not depth or generator.random() < 0.25:
        return generator.choice(["a", "b", "c", "a", "b", "c", "2", "7", "-3"])
    sign = generator.choice(["+", "-", "*", "*", "/", "//", "%"])
    divisor = generator.choice(["c", "(b + 1)", "(a - 9)", "4"])
    right = arithmetic(generator, depth - 1) if sign in "+-*" else divisor
    text = f"{arithmetic(generator, depth - 1)} {sign} {right}"
    return f"({text})" if generator.random() < 0.5 else text


def condition(generator, depth):
    if depth and generator.random() < 0.6:
        left, right = condition(generator, depth - 1), condition(generator, depth - 1)
        form = generator.choice(["{} and {}", "{} or {}", "not ({} or {})", "not {} and {}"])
        return form.format(left, right)
    sign = generator.choice(["<", "<=", ">", ">=", "==", "!="])
    return (
        f"{generator.choice('abc')} + {arithmetic(generator, 2)} {sign} {arithmetic(generator, 1)}"
    )


@pytest.mark.parametrize("seed", range(40))
def test_constraints_mean_what_python_means_in_exact_numbers(seed):
    generator = random.Random(seed)
    texts = [condition(generator, 2) for _ in range(1 + seed % 2)]
    space = Space(NUMBERS, [{"a": ["2", "3"], "c": ["4"]}], texts)
    whole = " and ".join(f"({text})" for text in [*texts, "not (a in (2, 3) and c == 4)"])
    holds = eval("lambda a, b, c: " + whole.replace("/ 4", "/ Fraction(4)"))
    product = list(itertools.product(*NUMBERS.values()))
    valid = [each for each in product if holds(*map(Fraction, each))]
    assert list(space) == valid == [each for each in product if each in space]
    assert space.size == len(valid)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("x * 3 == 0.3", ["0.1"]),
        ("0 < x <= 2", ["0.1", "2"]),
        ("x == 0 or 4 % x == 0", ["0", "0.1", "2"]),
        ("not 4 % x == 0", ["3"]),
        ("x ** 2 == 9 or -2 ** 2 == -x * 2", ["2", "3"]),
        ("x -1 == 1e0", ["2"]),
    ],
)
def test_arithmetic(text, kept):
    assert [x for (x,) in Space({"x": ["0", "0.1", "2", "3"]}, [], [text])] == kept


@pytest.mark.parametrize("name", ["32bit", "fast-math", "lambda", "not", "and", "sse4.2", "größe"])
def test_any_name_of_an_option_can_be_used(name):
    space = Space({name: ["off", "on"]}, [], [f"{name} == 'on' and not {name} != 'on'"])
    assert list(space) == [("on",)]


def test_large_spaces_are_counted_and_sampled():
    options = {name: span(1, 1024) for name in "xyz"} | {f"s{n}": ["off", "on"] for n in range(60)}
    space = Space(options, [], ["x * y * z <= 1024", " + ".join(list(options)[3:]) + " <= 5"])
    blocks = sum(1024 // (x * y) for x in range(1, 1025) for y in range(1, 1024 // x + 1))
    assert space.size == blocks * sum(math.comb(60, count) for count in range(6))
    for pick in space.sample(100, 0):
        assert math.prod(map(int, pick[:3])) <= 1024 and pick.count("on") <= 5 and pick in space


def test_constraints_too_tangled_to_count_are_refused():
    with pytest.raises(InputError, match="fewer levels"):
        Space({name: span(1, 3000) for name in "xyz"}, [], ["(x * y) % z == 1"])


def test_a_part_of_a_space_keeps_the_constraints_that_it_can():
    space = Space({name: span(1, 4) for name in "xyz"}, [], ["x < y", "y < z"])
    assert space.without(["z"]).size == 6
    assert space.completions({"x": "1", "y": "2"}) == [("1", "2", "3"), ("1", "2", "4")]
    assert list(space.narrowed({"z": ["3"]})) == [("1", "2", "3")]
