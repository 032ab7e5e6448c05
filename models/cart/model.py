"""The fitted tree with its lines: predictions, their error, and reasons to doubt them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from models.accuracy import GOOD_ENOUGH, Accuracy, assess
from models.arrays import UNKNOWN, Codes, Floats, match_rows
from models.cart.line import MIN_SHARED, Line, fit_line, held_out_ratios, misfit
from models.cart.tree import MIN_SAMPLE, Indicators, RegressionTree
from models.cart.uncertainty import COVERAGE, Errors, extrapolation
from models.errors import Doubt, MeasureMore, ModelError, listing
from models.levels import as_text
from models.measurements import Measurements

_ENOUGH_PER_FEATURE = 3
_ENOUGH_SHARED = 5
_POOR_FIT = 0.06
_MOST_NODES_SHOWN = 64
_WIDEST = np.log(1000)
_more = partial(MeasureMore, method="cart")


@dataclass(frozen=True)
class _Transfer:
    line: Line
    source_rows: Codes  # the configurations measured on both machines
    target_rows: Codes


def fit_measurements(data: Measurements, source: object, seed: int) -> "CartModel":
    origin = data.most_measured() if source is None else data.machine_code(source)
    return CartModel(data, origin, seed)


class CartModel:
    """Lines and cross-validation are computed when a machine is first asked for."""

    def __init__(self, data: Measurements, origin: int, seed: int) -> None:
        self._data, self._origin, self._rows = data, origin, data.rows(origin)
        self._indicators = Indicators(data.options)
        self._transfers: dict[int, _Transfer] = {}
        self.source = data.machines.texts[origin]
        self.left_out = data.left_out
        data.require_positive("cart")
        if len(self._rows) < MIN_SAMPLE:
            raise self._too_few_on_source()
        values = data.mean[self._rows]
        self._span = float(values.min()), float(values.max())
        self._tree = RegressionTree(self._indicators, data.codes[self._rows], values, seed)

    def line_through(self, source: Floats, target: Floats) -> Line:
        """The transfer through these values of the same configurations on two machines."""
        return fit_line(source, target, self._span)

    def values(self, codes: Codes, machine: object) -> Floats:
        """The column `predicted` alone, for configurations that are given as codes."""
        return self.line(machine)(np.clip(self._tree.predict(codes), *self._span))

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        transfer = self._transfer(machine)
        codes = self._data.encode(configurations)
        on_source, predicted = self._tree.predict(codes), self.values(codes, machine)
        width = np.full(len(predicted), self._errors(transfer).half_width())
        if len(transfer.source_rows):
            x, y = self._points(transfer)
            scatter = np.sqrt(np.sum((transfer.line(x) - y) ** 2) / (len(x) - 2))
            reach = stdtrit(len(x) - 2, (1 + COVERAGE) / 2) * scatter * extrapolation(x, on_source)
            width = np.hypot(width, np.log1p(reach / predicted))
        # Of a level that is in neither the table nor the space, the tree knows nothing.
        is_unknown = (codes == UNKNOWN).any(axis=1)
        width[is_unknown] += max(np.log(self._span[1] / self._span[0]), np.log(2))
        factor = np.exp(np.minimum(width, _WIDEST))
        columns = {"predicted": predicted, "low": predicted / factor, "high": predicted * factor}
        return pd.DataFrame(columns, index=configurations.index)

    def error(self, machine: object) -> float:
        return self._errors(self._transfer(machine)).mean_relative()

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        """A tree cannot tell noise from lack of data, so only `error` is known."""
        error, code = self.error(machine), self._data.machine_code(machine)
        left = len(self._data.unmeasured(code))
        return assess(self._data, code, error, np.nan, left, target, method="cart")

    def line(self, machine: object) -> Line:
        """The transfer to a machine: its `intercept` and `slope`."""
        return self._transfer(machine).line

    def nodes(self) -> pd.DataFrame:
        """The tree: node, parent, depth, condition, configurations, value, leaf."""
        return self._tree.nodes()

    def doubts(self, machine: object) -> list[Doubt]:
        transfer = self._transfer(machine)
        found = list(self._tree_doubts())
        if len(transfer.source_rows):
            found += self._line_doubts(transfer, as_text(machine))
        return found

    def explain(self, machine: object) -> str:
        transfer, metric = self._transfer(machine), self._data.metric
        if shared := len(transfer.source_rows):
            line, sign = transfer.line, "-" if transfer.line.slope < 0 else "+"
            lines = [
                f"Line, from {shared} configurations measured on both machines:",
                f"  {metric} on {as_text(machine)} = {line.intercept:.4g} "
                f"{sign} {abs(line.slope):.4g} * {metric} on {self.source}",
            ]
        else:
            lines = [f"No line is needed: {self.source} is the source."]
        nodes = self.nodes()
        sizes = nodes["depth"].value_counts().sort_index().cumsum()
        shown = nodes[nodes["depth"].map(sizes) <= _MOST_NODES_SHOWN]
        lines.append(f"Tree of {metric} on {self.source} (mean, and number of configurations):")
        for node in shown.to_dict("records"):
            indent = "  " + "| " * node["depth"]
            lines.append(
                f"{indent}{node['condition']}: {node['value']:.4g} ({node['configurations']})"
            )
        if deeper := len(nodes) - len(shown):
            lines.append(f"  and {deeper:,} deeper nodes, which `harness report` unfolds")
        return "\n".join(lines)

    def _transfer(self, machine: object) -> _Transfer:
        target = self._data.machines.code(machine)
        if target == self._origin:
            return _Transfer(Line(0.0, 1.0), self._rows[:0], self._rows[:0])
        if target not in self._transfers:
            codes, mean, rows = self._data.codes, self._data.mean, self._data.rows(target)
            found = match_rows(codes[rows], codes[self._rows])
            ours, theirs = self._rows[found[found != UNKNOWN]], rows[found != UNKNOWN]
            if len(ours) < MIN_SHARED:
                raise self._too_few_shared(machine, len(ours))
            line = self.line_through(mean[ours], mean[theirs])
            self._transfers[target] = _Transfer(line, ours, theirs)
        return self._transfers[target]

    def _points(self, transfer: _Transfer) -> tuple[Floats, Floats]:
        return self._data.mean[transfer.source_rows], self._data.mean[transfer.target_rows]

    @cached_property
    def _held_out(self) -> Floats:
        return np.clip(self._tree.cross_validated(), *self._span)

    def _errors(self, transfer: _Transfer) -> Errors:
        tree = np.log(transfer.line(self._data.mean[self._rows]) / transfer.line(self._held_out))
        if not len(transfer.source_rows):
            return Errors(tree, np.zeros(1))
        return Errors(tree, np.log(held_out_ratios(*self._points(transfer), self._span)))

    def _more_on_source(self) -> int:
        """How many more configurations make the sample that the paper recommends."""
        enough = max(_ENOUGH_PER_FEATURE * len(self._indicators), MIN_SAMPLE)
        return max(0, min(enough - len(self._rows), len(self._data.unmeasured(self._origin))))

    def _too_few_on_source(self) -> ModelError:
        size, more = len(self._rows), self._more_on_source()
        problem = f"a tree needs {MIN_SAMPLE} configurations, and {self.source} has {size}"
        whole = "so small a space needs no model: measure all of it on each machine"
        return ModelError(problem, whole if size + more < MIN_SAMPLE else _more(more, self.source))

    def _too_few_shared(self, machine: object, shared: int) -> ModelError:
        name, known = as_text(machine), self._data.machines
        new = f" (there are measurements on {listing(known.texts)})"
        return ModelError(
            f"a line needs {MIN_SHARED} configurations measured on both {self.source} and {name}, "
            f"and there are {shared}{new if known.code(machine) == UNKNOWN else ''}",
            _more(min(10, len(self._rows)) - shared, name),
        )

    def _tree_doubts(self) -> Iterator[Doubt]:
        data = self._data
        if more := self._more_on_source():
            yield Doubt(
                f"small sample: {len(self._rows)} configurations on {self.source} are few for a "
                f"tree with {len(self._indicators)} features",
                _more(more, self.source),
            )
        unseen = [
            f"{option.name}={option.texts[level]}"
            for column, option in enumerate(data.options)
            for level in np.setdiff1d(data.space[:, column], data.codes[self._rows, column])
        ]
        if unseen:
            yield Doubt(
                f"{self.source} has no measurement with {listing(unseen, 6)}, so the tree cannot "
                "know the effect, and the stated error leaves it out; measure some there"
            )

    def _line_doubts(self, transfer: _Transfer, name: str) -> Iterator[Doubt]:
        x, y = self._points(transfer)
        if len(x) < min(_ENOUGH_SHARED, len(self._rows)):
            yield Doubt(
                f"small sample: only {len(x)} configurations are measured on both {self.source} "
                f"and {name}",
                _more(min(10, len(self._rows)) - len(x), name),
            )
        if (distance := misfit(transfer.line, x, y)) > _POOR_FIT:
            cause = (
                "The repeats differ about as much: measure more repeats, on quieter machines"
                if distance < 2 * self._noise(transfer)
                else "The options seem to act differently on these machines: try another "
                "source, or the joint method"
            )
            yield Doubt(
                f"the line does not fit: it misses the {len(x)} configurations measured on both "
                f"{self.source} and {name} by {distance:.0%} on average. {cause}"
            )
        if transfer.line.is_ratio:
            yield Doubt(
                f"no line from {self.source} to {name} keeps every prediction positive, so the "
                f"mean ratio is used; measure both fast and slow configurations on {name}"
            )
        elif np.ptp(x) < (self._span[1] - self._span[0]) / 4:
            yield Doubt(
                f"the configurations measured on {name} span under a quarter of the range on "
                f"{self.source}, so the line is extrapolated",
                _more(5, name),
            )

    def _noise(self, transfer: _Transfer) -> float:
        """The mean relative distance from the line that the scatter of repeats would cause."""
        errors = np.nan_to_num(self._data.evidence.error)
        variance = sum(
            np.mean(errors[r] ** 2) for r in (transfer.source_rows, transfer.target_rows)
        )
        return float(np.sqrt(2 / np.pi * variance))
