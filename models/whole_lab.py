"""One table of many benchmarks: predictions in any of them on any machine, and what to measure."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Floats, groups, match_rows
from models.conditions import Case
from models.errors import ModelError, listing, whole_number
from models.joint.cases import CaseModel
from models.lab.case_levels import Cell, Level, cell_levels
from models.lab.grid import Grid, Offer, Surroundings, turns
from models.levels import Levels, distinct
from models.measurements import clean
from models.outcomes import require, with_columns

_KEYS = ["machine", "benchmark"]
_CONDITIONS = ("input", "revision")
_UNREPEATED = 0.5  # half an interval, in logarithms, where nothing tells of the noise


class LabModel:
    """A benchmark's options are the columns that are not empty in all of its rows."""

    def __init__(
        self, table: pd.DataFrame, metric: str, seed: int, more: pd.DataFrame | None = None
    ) -> None:
        """`more` has rows that the table may lack, for their options and levels."""
        self.metric, self._seed = metric, whole_number("seed", seed)
        require(table, "the table", [])
        if {"repeat", "started_at"} <= set(table.columns):
            raise ModelError(
                "the table has a trial's every column, and each would be taken for an option",
                f"keep only machine, benchmark, the options, status and {metric}",
            )
        given = table.attrs.get("conditions", _CONDITIONS)
        columns = dict.fromkeys([*table.columns, *(() if more is None else more.columns)])
        self.options = [name for name in columns if _is_option(name, metric)]
        self._conditions = [name for name in self.options if name in given]
        self._names = [*_KEYS, *self.options]
        table = with_columns(table, [*_KEYS, metric])
        frames = [self._whole(each) for each in (table, more) if each is not None]
        self._levels = {
            name: Levels(name, [value for each in frames for value in distinct(each[name])[1]])
            for name in self._names
        }
        self._table = table = table.assign(**self._texts(self._whole(table), "the table"))
        data = clean(table, space := table[self._names[1:]][:0], metric)
        signed = data.codes[data.trial_row[data.trial_value <= 0], 0]
        self._signed = {data.options[0].texts[code] for code in np.unique(signed)}
        """The benchmarks whose values reach zero. They have no ratios to tell or be told by."""
        if len(self._signed) == len(data.options[0]):
            data.require_positive("a model of the whole lab")
        if self._signed:
            data = clean(table[~table["benchmark"].isin(self._signed)], space, metric)
        self._data = data
        self._cells = data.decode(data.codes).assign(
            machine=np.array(data.machines.texts, dtype=object)[data.machine]
        )
        self._models: dict[str, CaseModel] = {}
        self.is_measured = len(data.mean) > 0

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`predicted`, and its 90% interval `low` to `high`, on the same index."""
        return pd.DataFrame(self._answers(rows)[:, :3], rows.index, ["predicted", "low", "high"])

    def error(self, rows: pd.DataFrame) -> float:
        """The mean relative error (0.05 is 5%) to expect of those that are not measured."""
        errors = self._answers(rows, with_errors=True)[:, 3]
        return float(np.nanmean(errors)) if not np.isnan(errors).all() else np.nan

    def suggest(self, candidates: pd.DataFrame, count: int) -> Codes:
        """Positions of different candidates that have no row in the table, the best first."""
        texts = pd.DataFrame(self._texts(candidates, "the candidates"))
        known = pd.MultiIndex.from_frame(self._table[self._names])
        free = np.flatnonzero(~texts.duplicated() & ~pd.MultiIndex.from_frame(texts).isin(known))
        offers = {cell: free[at] for cell, at in self._by_cell(texts.iloc[free])}
        tried = self._table[self._names].drop_duplicates()
        had = {cell: len(at) for cell, at in self._by_cell(tried)}
        sizes = {cell: Offer(had.get(cell, 0), len(at)) for cell, at in offers.items()}
        order = turns(sizes, count, lambda: self._grid)
        picks, model_of = {}, self._models_for(texts)
        for cell in dict.fromkeys(order):
            at = offers[cell]
            if len(at) > 1:
                model = model_of(cell.benchmark)
                case = model.folded.case(cell.case.machine, texts.iloc[at[0]].to_dict())
                at = at[model.joint.among(texts.iloc[at], case.name, order.count(cell))]
            picks[cell] = iter(at)
        return np.array([next(picks[cell]) for cell in order], dtype=np.intp)

    def _answers(self, rows: pd.DataFrame, with_errors: bool = False) -> Floats:
        """A value, its interval's ends, and the error to expect unless it is measured."""
        texts = pd.DataFrame(self._texts(rows, "the rows"))
        answers, model_of = np.full((len(rows), 4), np.nan), self._models_for(texts)
        data, plain = self._data, texts["benchmark"].isin(self._plain).to_numpy()
        codes = np.column_stack([data.machines.encode(texts["machine"]), data.encode(texts)])
        found = match_rows(codes, np.column_stack([data.machine, data.codes]))
        is_measured = found != UNKNOWN
        if len(own := found[is_measured & plain]):
            margin = data.evidence.margin[own]
            if np.isnan(margin).any():
                for cell, at in self._by_cell(self._cells.iloc[own]):
                    margin[at] = self._grid.scatter(cell)
            margin = np.nan_to_num(margin, nan=_UNREPEATED)
            answers[is_measured & plain, :3] = np.transpose(data.evidence.intervals(own, margin))
        asked = np.flatnonzero(~(is_measured & plain))
        for cell, at in self._by_cell(texts.iloc[asked]):
            at = asked[at]
            self._require_link(cell)
            # Most benchmarks of a large lab have no options, and so need no model of their own.
            if plain[at[0]] and cell not in self._grid.levels:
                level = self._grid.forecast(cell)
                ends = np.exp(level.value + np.array([0, -level.margin, level.margin]))
                answers[at] = *ends, level.error
                continue
            model, machine = model_of(cell.benchmark), cell.case.machine
            answers[at, :3] = model.estimate(texts.iloc[at], machine)[0]
            if with_errors and len(open_rows := at[~is_measured[at]]):
                case = model.folded.case(machine, texts.iloc[at[0]].to_dict())
                answers[open_rows, 3] = model.accuracy_of(case).error
        return answers

    def _require_link(self, cell: Cell) -> None:
        what = cell.benchmark + (f" with {cell.case.given}" if cell.case.levels else "")
        machine = cell.case.machine
        if cell.benchmark in self._signed:
            raise ModelError(
                f"a model of the whole lab needs positive values, and {cell.benchmark} has "
                f"{self.metric} of zero or less",
                "models.fit predicts it on the machines that ran it",
            )
        if self._grid.is_barred(cell):
            what = what if cell in self._grid.barred else cell.benchmark
            raise ModelError(f"no trial of {what} on {machine} has {self.metric}", "find out why")
        if not self._grid.links(cell):
            raise ModelError(
                f"no measurement of {self.metric} links {machine} to {what}",
                f"measure {what} on {machine}, or on a machine that shares a benchmark with it; "
                "suggest_lab picks such rows",
            )

    @cached_property
    def _grid(self) -> Grid:
        levels, cells = dict[Cell, Level](), self._cells
        cases = np.empty(len(cells), dtype=object)
        for cell, at in self._by_cell(cells):
            cases[at] = cell.case
        free = [at for at, name in enumerate(self._names[1:]) if name not in self._conditions]
        for _, at in groups(self._data.codes[:, :1]):
            name, codes = cells["benchmark"].iat[at[0]], self._data.codes[at][:, free]
            levels |= cell_levels(name, cases[at].tolist(), codes.tolist(), self._data.mean[at])
        tried = {cell for cell, _ in self._by_cell(self._table)} if self._data.left_out else set()
        return Grid(levels, self._seed, barred=dict.fromkeys(tried - levels.keys(), "failed"))

    @cached_property
    def _plain(self) -> set[str]:
        """The benchmarks without options, but for conditions."""
        free = (self._having[name] for name in self.options if name not in self._conditions)
        return set(self._table["benchmark"]).difference(*free)

    @cached_property
    def _having(self) -> dict[str, set[str]]:
        """The benchmarks that have each option."""
        names = self._table["benchmark"]
        return {name: set(names[self._table[name] != ""]) for name in self.options}

    def _models_for(self, texts: pd.DataFrame) -> Callable[[str], CaseModel]:
        """Each benchmark's model, which has heard of these rows' levels."""
        return cache(lambda name: self._model(name, texts[texts["benchmark"] == name]))

    def _model(self, benchmark: str, asked: pd.DataFrame) -> CaseModel:
        """It is made anew for a level that it has not heard of."""
        known = self._models.get(benchmark)
        if known and (known.data.encode(asked) != UNKNOWN).all():
            return known
        table = self._table[self._table["benchmark"] == benchmark]
        both = pd.concat([table[self.options], asked[self.options]])
        names = [name for name in self.options if (both[name] != "").any()]
        self._models[benchmark] = CaseModel(
            *(table, both[names].drop_duplicates(), [n for n in self._conditions if n in names]),
            metric=self.metric,
            seed=self._seed,
            lab=Surroundings(benchmark, self._grid.machines, lambda _: self._grid),
        )
        return self._models[benchmark]

    def _by_cell(self, texts: pd.DataFrame) -> Iterator[tuple[Cell, Codes]]:
        keys = texts[[*_KEYS, *self._conditions]]
        rows = keys.to_numpy(dtype=object)
        for _, at in groups(np.column_stack([distinct(keys[name])[0] for name in keys])):
            machine, benchmark, *levels = rows[at[0]]
            pairs = zip(self._conditions, levels, strict=True)
            given = tuple((c, each) for c, each in pairs if each or benchmark in self._having[c])
            yield Cell(benchmark, Case(machine, given)), at

    def _whole(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(**{name: "" for name in self.options if name not in rows})

    def _texts(self, rows: pd.DataFrame, what: str) -> dict[str, np.ndarray]:
        """The machine, the benchmark and the options, as the table spells them."""
        require(rows, what, [*_KEYS, *(name for name in self.options if name in rows)])
        absent = [name for name in self.options if name not in rows]
        rows, texts = self._whole(rows), {}
        for name, levels in self._levels.items():
            positions, values = distinct(rows[name])
            texts[name] = np.array(list(map(levels.text, values)), dtype=object)[positions]
        for name in _KEYS:
            if (empty := texts[name] == "").any():
                raise ModelError(f"row {listing(rows.index[empty][:1])} of {what} names no {name}")
        for name in absent:
            may_lack = self._table["benchmark"][self._table[name] == ""]
            if needing := self._having[name].difference(may_lack).intersection(texts["benchmark"]):
                raise ModelError(f"no column {name!r} in {what}, which {min(needing)} needs")
        return texts


def fit_lab(table: pd.DataFrame, metric: str = "time_s", seed: int = 0) -> LabModel:
    """Learn `metric` from a row per measurement: `machine`, `benchmark`, options, the metric.

    An option is empty where a benchmark lacks it.
    """
    model = LabModel(table, metric, seed)
    if not model.is_measured:
        raise ModelError(
            f"there is no successful measurement of {metric} to learn from",
            "suggest_lab says what to measure first",
        )
    return model


def suggest_lab(
    table: pd.DataFrame,
    candidates: pd.DataFrame,
    count: int = 5,
    metric: str = "time_s",
    seed: int = 0,
) -> pd.DataFrame:
    """The `count` rows of `candidates` that would teach the most, or as many as are unmeasured.

    They may name a machine or a benchmark that the table lacks, and the table may be empty.
    """
    require(candidates, "the candidates", _KEYS)
    model = LabModel(table, metric, seed, candidates)
    return candidates.iloc[model.suggest(candidates, whole_number("count", count))]


def _is_option(name: object, metric: str) -> bool:
    is_field = str(name).startswith(("trial.", "spec."))
    return name not in (*_KEYS, metric, "time_s", "status") and not is_field
