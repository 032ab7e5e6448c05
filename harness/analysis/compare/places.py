"""What a search of the commits knows: where it may look, and the stored trials of the commits."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.analysis.compare.matching import having
from harness.analysis.compare.predicted import candidates
from harness.analysis.compare.question import Contrast
from harness.analysis.results import Results
from harness.benchmark.space_frame import configuration_frame, space_frame
from harness.config.benchmark import Benchmark
from models.arrays import Codes
from models.history.ends import Readings
from models.outcomes import marked

_ALL_UP_TO = 24
_FEWEST_SAMPLED = 16
_MOST_SAMPLED = 48


def places_to_screen(results: Results, contrast: Contrast, seed: int) -> pd.DataFrame:
    """The options and `machine`. Of a large space it is a sample that has every level."""
    space = candidates(results, contrast)
    if len(space) > _ALL_UP_TO:
        space = covering(space, seed)
    return space.merge(pd.DataFrame({"machine": contrast.within["machine"]}), how="cross")


def covering(space: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A few rows, each with the levels that the earlier ones have least often."""
    space = space.sample(min(len(space), 5000), random_state=seed)
    codes = np.column_stack([pd.factorize(space[name])[0] for name in space.columns])
    seen, chosen = np.zeros(codes.shape), list[int]()
    while len(chosen) < min(len(space), _FEWEST_SAMPLED if seen.all() else _MOST_SAMPLED):
        novelty = (1 / (1 + seen) ** 3).sum(axis=1)
        novelty[chosen] = -1
        chosen.append(int(novelty.argmax()))
        seen += codes == codes[chosen[-1]]
    return space.iloc[chosen]


def readings_of(
    results: Results,
    contrast: Contrast,
    screened: pd.DataFrame,
    commits: Sequence[str],
    good_end: int,
) -> tuple[pd.DataFrame, Readings, pd.DataFrame]:
    """The places, and their trials both as readings and as they are stored.

    The places are the screened ones, and then those that both ends have been measured at.
    """
    trials, columns = results.trials, list(screened.columns)
    position: Mapping[str, int] = {commit: index for index, commit in enumerate(commits)}
    trials = trials[having(trials, contrast.within) & ~trials["trial.cut_short"].astype(bool)]
    trials = trials[trials["trial.commit"].isin(position)]
    good, bad = (
        trials.loc[trials["trial.commit"] == commits[end], columns] for end in (good_end, -1)
    )
    places = pd.concat([screened, good.drop_duplicates().merge(bad.drop_duplicates())])
    places = places.drop_duplicates(ignore_index=True)
    place = pd.MultiIndex.from_frame(places).get_indexer(pd.MultiIndex.from_frame(trials[columns]))
    trials = trials[place >= 0]
    commit = trials["trial.commit"].map(position).to_numpy().astype(np.intp)
    return places, readings_at(trials, place[place >= 0], commit, contrast.metric), trials


def readings_at(trials: pd.DataFrame, place: Codes, commit: Codes, metric: str) -> Readings:
    is_timeout = (trials["status"] == "timeout").to_numpy()
    has_value = (trials["status"] == "ok") | (is_timeout & (metric == "time_s"))
    return Readings(
        place=place,
        commit=commit,
        run=pd.factorize(trials["trial.run"], use_na_sentinel=False)[0],
        value=np.array(trials[metric].where(has_value), dtype=float),
        is_disturbed=marked(trials, "trial.disturbed"),
        is_timeout=is_timeout,
    )


def planned_places(benchmark: Benchmark, machines: Sequence[str]) -> pd.DataFrame:
    """The design's rows at the newest revision. If it fixes none, a sample with every level."""
    space = benchmark.space
    newest = space.options.get("revision", [""])[-1:]
    rows = configuration_frame(benchmark.configurations, list(space.options))
    rows = rows[having(rows, {"revision": newest})]
    if rows.empty:
        rows = space_frame(space.narrowed({"revision": newest} if newest[0] else {}), ())
        rows = covering(rows, 0) if len(rows) > _ALL_UP_TO else rows
    return rows.merge(pd.DataFrame({"machine": machines}), how="cross")


def factors_of(places: pd.DataFrame) -> Codes:
    return np.column_stack([pd.factorize(places[name])[0] for name in places.columns])


def levels_at(places: pd.DataFrame, place: int) -> dict[str, str]:
    return {str(name): level for name, level in places.iloc[place].items()}
