"""Chooses one round of a search. Its picks play different parts, so that no one habit traps it."""

import numpy as np

from models.levels import Codes
from models.tuning.features import FeatureMap
from models.tuning.guidance import Guidance
from models.tuning.hazards import Hazards
from models.tuning.history import Experience, TuningHistory
from models.tuning.opening import spread_out
from models.tuning.outlook import Outlook, Part
from models.tuning.space import Lattice
from models.tuning.warping import gently_warped, warped

_SAMPLE = 700
_OPENING = 5
_FEWEST_VALUES = 3
_MOST_PLANNED = 40
# After this many configurations, most levels have had their chance.
_SURVEYED = 50

# The parts of five picks, by how far the leader is ahead of the fourth best.
_FAR_AHEAD = (Part.ANYWHERE, Part.NEGLECTED, Part.ANYWHERE, Part.STEP, Part.ANYWHERE)
_AHEAD = (Part.ANYWHERE, Part.NEGLECTED, Part.ANYWHERE, Part.BOLD_STEP, Part.NEGLECTED)
_LEVEL = (Part.ANYWHERE, Part.NEGLECTED, Part.BOLD_STEP, Part.NEGLECTED, Part.NEGLECTED)
_LATE = (Part.ANYWHERE, Part.NEGLECTED, Part.STEP, Part.ANYWHERE, Part.BOLD_STEP)
_LAST = (Part.ANYWHERE, Part.STEP, Part.ANYWHERE, Part.BOLD_STEP, Part.ANYWHERE)


def choose_round(
    lattice: Lattice,
    history: TuningHistory,
    count: int,
    remaining: int | None,
    rng: np.random.Generator,
) -> Codes:
    own = history.own
    sample = lattice.sample(_SAMPLE + 2 * (len(own.codes) + count), rng)
    sample = lattice.besides(sample, own.codes)
    if len(sample) <= count or count == 0:
        return sample[:count]
    features = FeatureMap(lattice)
    hazards = Hazards(lattice, features, history, rng)
    guidance = Guidance(lattice, features, own, history.others, rng)
    values = own.loss[own.valued]
    is_open = len(own.codes) >= _OPENING or bool(guidance.leaders)
    picks = sample[:0]
    if is_open and len(values) >= _FEWEST_VALUES and np.ptp(values) > 0:
        # One scale sees small gains among the leaders, and the other how the options add up.
        is_gentle = len(own.codes) < _SURVEYED and len(own.codes) // 5 % 2 == 1
        scores = gently_warped(values) if is_gentle else warped(values)
        outlook = Outlook(lattice, features, own, scores, guidance, hazards, sample, rng)
        parts = _LAST if remaining is not None and remaining <= count else _parts(own)
        turns = range(len(own.codes), len(own.codes) + min(count, _MOST_PLANNED))
        picks = np.array([outlook.pick(parts[turn % len(parts)]) for turn in turns])
    elif guidance.leaders:
        # A fifth of the picks ignore the other places, in case they mislead.
        picks = _borrowed(lattice, guidance, hazards, own.codes)[: count - count // 5]
    if len(picks) == count:
        return picks
    pool = lattice.besides(sample, picks)[: 200 + 2 * count]
    tried = np.concatenate([picks, own.codes])
    rest = spread_out(lattice, pool, tried, hazards.failing(pool), count - len(picks))
    return np.concatenate([picks, rest])


def _parts(own: Experience) -> tuple[Part, ...]:
    """A leader far ahead is on a slope worth following. Level leaders are on a plateau."""
    ordered = np.sort(own.loss[own.valued])
    lead, span = ordered[:4][-1] - ordered[0], np.quantile(ordered, 0.9) - ordered[0]
    if lead > 0.1 * span:
        return _FAR_AHEAD
    if len(own.codes) >= _SURVEYED:
        return _LATE
    return _AHEAD if lead > 0.01 * span else _LEVEL


def _borrowed(lattice: Lattice, guidance: Guidance, hazards: Hazards, tried: Codes) -> Codes:
    """The best of each other place, then the second best of each, and so on."""
    codes = np.concatenate(guidance.leaders)
    ranks = np.concatenate([np.arange(len(each)) for each in guidance.leaders])
    codes = codes[np.lexsort([guidance.sites(codes).expected, ranks])]
    codes = lattice.besides(lattice.unique(codes[lattice.valid(codes)]), tried)
    return codes[hazards.failing(codes) < 0.5]
