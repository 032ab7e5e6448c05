"""What every prediction method offers, and the choice between them."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Protocol, runtime_checkable

import pandas as pd

from models.errors import ModelError, whole_number

# Each module has `fit` and `suggest`, with the arguments below but for `method`.
METHODS = {"joint": "models.joint", "cart": "models.cart"}
DEFAULT_METHOD = "joint"


@runtime_checkable
class Model(Protocol):
    """A fitted model of one metric. A machine that it cannot predict raises ModelError."""

    @property
    def left_out(self) -> int:
        """How many rows of the table were failed trials, or had no value."""

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        """`predicted`, and its 90% interval `low` to `high`, on the same index."""

    def error(self, machine: object) -> float:
        """The mean relative error (0.05 is 5%) to expect of unmeasured configurations.

        It is estimated by cross-validation, and is NaN where too little is measured.
        """

    def warnings(self, machine: object) -> list[str]:
        """Reasons to doubt the predictions, each with what to try."""

    def explain(self, machine: object) -> str:
        """What the model learnt, as lines of text."""


def fit(
    table: pd.DataFrame,
    space: pd.DataFrame,
    method: str = DEFAULT_METHOD,
    source: object = None,
    metric: str = "time_s",
    seed: int = 0,
) -> Model:
    """Learn `metric` from a table with a row per measurement: `machine`, the options, the metric.

    The columns of `space` name the options. `source` matters only to `cart`, and defaults to the
    machine with the most configurations.
    """
    seed = whole_number("seed", seed)
    model: Model = method_module(method).fit(table, space, source=source, metric=metric, seed=seed)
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
