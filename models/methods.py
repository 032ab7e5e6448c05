"""The choice between the methods of prediction."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType

import pandas as pd

from models.errors import ModelError, whole_number
from models.joint.cases import CaseModel as Model

# Each module has a `Model`, and `suggest` with the arguments below but for `method`.
METHODS = {"joint": "models.joint", "cart": "models.cart"}
DEFAULT_METHOD = "joint"


def fit(
    table: pd.DataFrame,
    space: pd.DataFrame,
    method: str = DEFAULT_METHOD,
    source: object = None,
    metric: str = "time_s",
    seed: int = 0,
    conditions: Sequence[str] | None = None,
) -> Model:
    """Learn `metric` from a table with a row per measurement: `machine`, the options, the metric.

    The columns of `space` name the options, among them any `conditions`. `source` matters only to
    `cart`, and defaults to the machine with the most configurations.
    """
    kind: type[Model] = method_module(method).Model
    seed = whole_number("seed", seed)
    model = kind(table, space, conditions, metric=metric, seed=seed, source=source)
    model.require_data()
    model.fit()
    return model


def suggest(
    table: pd.DataFrame,
    space: pd.DataFrame,
    machine: object,
    count: int = 10,
    method: str = DEFAULT_METHOD,
    source: object = None,
    metric: str = "time_s",
    seed: int = 0,
    aim: str | None = None,
    where: str | Sequence[str] = (),
    conditions: Mapping[str, Sequence[object] | None] | None = None,
) -> pd.DataFrame:
    """The `count` rows of `space` to measure next on a machine, or as many as are unmeasured.

    The table may be empty, and the machine may be new. Without `aim`, the rows are those that
    teach `method` the most. With "minimize" or "maximize" they look for the metric's best, and
    `where` and `conditions` are as in `models.tuning.picks.next_picks`.
    """
    count, seed = whole_number("count", count), whole_number("seed", seed)
    if aim is None:
        if where or conditions:
            raise ModelError("where and conditions need aim='minimize' or aim='maximize'")
        choose = partial(method_module(method).suggest, source=source)
    elif method == DEFAULT_METHOD:
        search = import_module("models.tuning.picks").next_picks
        choose = partial(search, aim=aim, where=where, conditions=conditions)
    else:
        raise ModelError(f"a search with an aim has its own model; leave out method={method!r}")
    rows: pd.DataFrame = choose(
        table, space, machine=machine, count=count, metric=metric, seed=seed
    )
    return rows


def method_module(method: str) -> ModuleType:
    if method not in METHODS:
        raise ModelError(f"there is no method {method!r}; use {' or '.join(METHODS)}")
    return import_module(METHODS[method])
