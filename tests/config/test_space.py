import itertools
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.benchmark.space import Space
from harness.errors import InputError

OPTIONS = {"d": ["2", "1", "3"], "a": ["1", "2"], "c": ["1"], "b": ["3", "2", "1"]}
RULES = st.lists(
    st.dictionaries(st.sampled_from("abcd"), st.lists(st.sampled_from("123")), min_size=1),
    max_size=6,
)


def switches(count):
    return {f"o{n}": ["off", "on"] for n in range(count)}


def conflicts(pairs):
    return [{f"o{a}": ["on"], f"o{b}": ["on"]} for a, b in pairs]


def random_conflicts(options, count):
    generator = random.Random(0)
    return conflicts(generator.sample(range(options), 2) for _ in range(count))


def is_valid(levels, rules):
    return not any(all(levels[name] in rule[name] for name in rule) for rule in rules)


@settings(derandomize=True, deadline=None, database=None)
@given(RULES)
def test_a_space_is_the_filtered_product(rules):
    space, product = Space(OPTIONS, rules), list(itertools.product(*OPTIONS.values()))
    valid = [each for each in product if is_valid(space.named(each), rules)]
    assert list(space) == valid == [each for each in product if each in space]
    assert space.size == len(valid)
    assert sorted(space.sample(99, 0)) == sorted(valid)


def test_no_options_make_one_configuration():
    assert list(Space({})) == Space({}).sample(5, 0) == [()]


@pytest.mark.parametrize("count", [0, 15, 60, 200])
def test_thirty_switches_are_sampled_whatever_the_exclusions(count):
    rules = random_conflicts(30, count)
    space = Space(switches(30), rules)
    picks = space.sample(200, 0)
    assert len(set(picks)) == 200
    assert all(is_valid(space.named(pick), rules) for pick in picks)


def test_rules_between_distant_options_are_counted_and_sampled_evenly():
    space = Space(switches(100), conflicts((n, n + 50) for n in range(50)))
    assert space.size == 3**50
    seen = Counter((pick[7], pick[57]) for pick in space.sample(3000, 0))
    assert len(seen) == 3
    assert all(900 < count < 1100 for count in seen.values())


def test_rules_too_tangled_to_count_are_refused():
    with pytest.raises(InputError, match="tie too many options"):
        Space(switches(200), random_conflicts(200, 600))


@pytest.mark.parametrize("count", [8, 30])
def test_a_sample_follows_the_seed_and_keeps_its_picks(count):
    options, rules = switches(count), conflicts([(0, 5), (2, 3)])
    space = Space(options, rules)
    assert space.sample(40, 1)[:10] == space.sample(10, 1) != space.sample(10, 2)
    turned = Space({name: levels[::-1] for name, levels in reversed(options.items())}, rules[::-1])
    assert [pick[::-1] for pick in turned.sample(10, 1)] == space.sample(10, 1)
