"""The configurations that were not measured on both sides, and are predicted to be worse."""

from collections.abc import Mapping

import pandas as pd

from harness.analysis.compare.matching import Matched, having
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import Row
from harness.analysis.results import Results
from harness.benchmark.space import Space
from harness.benchmark.space_frame import space_frame
from models.compare.forecast import forecast_worse
from models.compare.judgement import Judgement

_MOST_ROWS = 10_000


def predicted_rows(
    results: Results, contrast: Contrast, matched: Matched, judgement: Judgement
) -> list[Row]:
    """The worst first."""
    if not contrast.options:
        return []
    settled = pd.concat([matched.keys, matched.hopeless])
    space = candidates(results, contrast)
    wanted = space.merge(matched.keys[["machine"]].drop_duplicates(), how="cross")
    wanted = wanted[~pd.MultiIndex.from_frame(wanted).isin(pd.MultiIndex.from_frame(settled))]
    found = forecast_worse(matched.keys, judgement, wanted, contrast.standard)
    levels = wanted.loc[[place for place, _ in found[:_MOST_ROWS]]].to_dict("records")
    return [
        Row(*each, key["machine"], {name: key[name] for name in contrast.options}, False)
        for (_, each), key in zip(found, levels, strict=False)
    ]


def candidates(results: Results, contrast: Contrast) -> pd.DataFrame:
    """The levels of the options that are not compared, in all that both sides can run."""
    space = results.definition.space if results.definition else None
    if space is None:
        seen = results.space[having(results.space, contrast.within)]
        return seen[contrast.options].drop_duplicates() if contrast.options else seen.iloc[:1, :0]
    base, new = as_listed(space, contrast.base), as_listed(space, contrast.new)
    within = {name: contrast.within[name] for name in contrast.options}
    frame = space_frame(space.narrowed(within | {name: [base[name]] for name in base}), ())
    if space.exclude or space.constraints:
        other = frame.assign(**new).itertuples(index=False, name=None)
        frame = frame[[each in space for each in other]]
    return frame[contrast.options]


def as_listed(space: Space, levels: Mapping[str, str]) -> dict[str, str]:
    """In the space's order. The newest revision stands in for a commit that `bisect` measured."""
    known = {name: levels[name] for name in space.options if name in levels}
    if "revision" in known and known["revision"] not in space.options["revision"]:
        known["revision"] = space.options["revision"][-1]
    return known
