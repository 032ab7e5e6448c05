"""Predicts the change of configurations that were not measured on both sides."""

import numpy as np
import pandas as pd

from models.compare.estimates import UNCLEAR, WORSE, Standard
from models.compare.judgement import Finding, Judgement
from models.compare.noise import depends_on_options
from models.methods import fit

_FEWEST_PAIRS = 8
_RISK = 0.01
_QUARTILE = 0.205
"""From the middle of a 90% interval to its quartile, as a share of its width."""


def forecast_worse(
    keys: pd.DataFrame, judgement: Judgement, wanted: pd.DataFrame, standard: Standard
) -> list[tuple[int, Finding]]:
    """The index of each row of `wanted` that is predicted beyond the threshold, the worst first.

    `keys` has the options and the `machine` of each judged pair, and `wanted` the same columns.
    """
    evidence = judgement.evidence
    known = keys.assign(**{"pair.ratio": np.exp(evidence.pairs.change)})[evidence.poolable]
    wanted = wanted[wanted["machine"].isin(known["machine"])]
    if len(known) < _FEWEST_PAIRS or wanted.empty:
        return []
    # A model of mere noise would still predict something to be worse.
    factors = np.column_stack([pd.factorize(known[name])[0] for name in keys.columns])
    changes = evidence.pairs.change[evidence.poolable]
    if not (judgement.is_any_worse or depends_on_options(changes, factors, _RISK)):
        return []
    space = wanted.drop(columns="machine")
    model = fit(known, space.drop_duplicates(), metric="pair.ratio")
    found = []
    for machine, own in space.groupby(wanted["machine"]):
        predicted = model.predict(own, machine)[["predicted", "low", "high"]]
        for place, ratio, low, high in predicted.itertuples():
            change = np.log(ratio)
            if standard.is_beyond(change) and standard.direction(change) == WORSE:
                verdict = WORSE if abs(change) > _QUARTILE * np.log(high / low) else UNCLEAR
                found.append((place, Finding(ratio, low, high, verdict)))
    return sorted(found, key=lambda each: -abs(np.log(each[1].ratio or 1)))
