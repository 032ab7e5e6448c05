"""The options that are given and never chosen, and the objective."""

from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.objective import Objective
from harness.benchmark.space import Space
from harness.config.layers import Layers
from harness.config.revisions import revision_names
from harness.text import closest


def added_options(layers: Layers) -> dict[str, list[str]]:
    """The levels of `input` and `revision`, where their keys are used."""
    keys, added = layers.keys, {}
    if keys.inputs:
        added["input"] = list(keys.inputs)
    if keys.revisions:
        added["revision"] = revision_names(layers)
    for name, levels in added.items():
        if name in {*keys.options, *keys.params, *keys.metrics}:
            raise layers.error((f"{name}s",), f"the name '{name}' is in use; rename the other one")
        if len(set(levels)) < len(levels):
            raise layers.error((f"{name}s",), "a name is repeated; keep one")
    return added


def read_conditions(layers: Layers, space: Space) -> list[str]:
    for index, name in enumerate(layers.keys.conditions):
        if name not in space.options:
            fix = closest(name, space.options)
            raise layers.error(("conditions", index), f"no option '{name}'; {fix}")
    given = {*layers.keys.conditions, *added_options(layers)}
    return [name for name in space.options if name in given]


def read_objective(layers: Layers, space: Space) -> Objective:
    keys, metrics = layers.keys.objective, [*MEASUREMENTS, *layers.keys.metrics]
    metric = keys.maximize or keys.minimize or "time_s"
    if metric not in metrics:
        place = ("objective", "maximize" if keys.maximize else "minimize")
        raise layers.error(place, f"no metric '{metric}'; {closest(metric, metrics)}")
    stated = metric in layers.keys.metrics and layers.keys.metrics[metric].better
    if stated and (stated == "higher") != bool(keys.maximize):
        problem = f"the objective has the other direction for {metric}; change one of them"
        raise layers.error(("metrics", metric, "better"), problem)
    if keys.where:
        _check_limits(layers, space, metrics)
    return Objective(metric, bool(keys.maximize), keys.where)


def _check_limits(layers: Layers, space: Space, metrics: list[str]) -> None:
    import pandas as pd

    from models.errors import ModelError
    from models.limits import parse_limits

    try:
        for limit in parse_limits(layers.keys.objective.where, [*metrics, *space.options]):
            if limit.name in space.options:
                limit.allows(pd.Series(space.options[limit.name], name=limit.name))
            else:
                limit.bound(best=0.0)
    except ModelError as error:
        raise layers.error(("objective", "where"), str(error)) from error
