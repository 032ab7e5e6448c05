import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from models import ModelError
from models.designs import feature_count, fractional, sample_count, sample_size, sobol_ranks


def options_of(counts):
    return {f"o{n}": [str(level) for level in range(count)] for n, count in enumerate(counts)}


def design(counts, resolution, **arguments):
    runs = fractional(options_of(counts), resolution, **arguments)
    return np.array([[int(level) for level in run.values()] for run in runs])


def shortest_word(runs):
    """The fewest two-level options whose product is constant, so that their effects are aliased."""
    signs = 2 * runs - 1
    for size in range(1, runs.shape[1] + 1):
        for word in combinations(range(runs.shape[1]), size):
            if signs[:, word].prod(axis=1).sum():
                return size
    return math.inf


def test_feature_counts_are_those_of_the_papers_scripts():
    assert feature_count([10, 2, 2, 4]) == 16
    assert feature_count([2, 2, 2, 2, 2, 3, 3]) == 11
    assert feature_count([1, 2]) == 1


@pytest.mark.parametrize(
    ("options", "resolution", "runs"),
    [
        (3, 3, 4),
        (7, 3, 8),
        (15, 3, 16),
        (4, 4, 8),
        (8, 4, 16),
        (5, 5, 16),
        (8, 5, 64),
        (6, 6, 32),
        (30, 3, 32),
        (30, 4, 64),
        (7, 7, 64),
    ],
)
def test_two_level_designs_have_the_textbook_size_and_aliasing(options, resolution, runs):
    found = design([2] * options, resolution)
    assert len(found) == runs
    assert shortest_word(found) == resolution


@pytest.mark.parametrize("resolution", [3, 4, 5])
@pytest.mark.parametrize(
    "counts",
    [[3] * 6, [2, 2, 2, 2, 2, 3, 3], [10, 2, 2, 4], [4, 4, 4, 2, 2], [6, 1, 5, 3, 2], [2] * 11],
)
def test_any_few_options_form_a_full_factorial(counts, resolution):
    runs = design(counts, resolution)
    assert len(np.unique(runs, axis=0)) == len(runs)
    for few in combinations(range(len(counts)), resolution - 1):
        seen = Counter(map(tuple, runs[:, few].tolist()))
        assert len(seen) == math.prod(counts[option] for option in few)
        assert len(set(seen.values())) == 1


def test_multi_level_designs_are_fractions():
    assert len(design([3] * 4, 3)) == 9
    assert len(design([4] * 5, 3)) <= 32
    assert len(design([2, 2, 2, 2, 2, 3, 3], 3)) == 72


def test_a_resolution_beyond_the_options_is_the_full_factorial():
    assert len(design([2, 2, 3], 50)) == 12


def test_an_excluded_run_moves_to_a_neighbour():
    plain = design([2] * 7, 4)
    moved = design([2] * 7, 4, allowed=lambda run: (run["o0"], run["o1"]) != ("1", "1"))
    assert len(np.unique(moved, axis=0)) == len(plain)
    assert not (moved[:, 0] & moved[:, 1]).any()
    assert max((plain != run).sum(axis=1).min() for run in moved) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2, 2], 2), "3 or more"),
        (([7] * 30, 8), "more than 100,000"),
        (([2] * 200, 9), "more than 100,000"),
    ],
)
def test_impossible_designs_are_refused(arguments, message):
    with pytest.raises(ModelError, match=message):
        design(*arguments)


def test_a_design_that_is_wholly_excluded_is_refused():
    with pytest.raises(ModelError, match="use a random design"):
        design([2, 2, 2], 3, allowed=lambda run: False)


@pytest.mark.parametrize("size", [1, 5, 33, 64])
def test_sobol_ranks_reach_every_rank_once_and_keep_earlier_picks(size):
    ranks = sobol_ranks(size, size + 3, seed=1)
    assert sorted(ranks) == list(range(size))
    assert sobol_ranks(size, 3, seed=1) == ranks[:3]


@pytest.mark.parametrize(
    ("text", "plain", "count"),
    [(30, "30", 30), ("3n", "3N", 12), ("1.5 N_f", "1.5N", 6), ("N", "N", 4), (".1*N", ".1N", 1)],
)
def test_a_sample_size_is_a_count_or_a_multiple_of_the_features(text, plain, count):
    assert sample_size(text) == plain
    assert sample_count(text, [2, 3]) == count


@pytest.mark.parametrize("text", ["", "0", "0.0N", "-3", "1.5", "3x", "NN"])
def test_other_sample_sizes_are_refused(text):
    with pytest.raises(ModelError, match="such as 30"):
        sample_size(text)
