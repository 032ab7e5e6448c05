"""The paper's method for a benchmark with conditions: a tree and a line for each case."""

from functools import cached_property

import numpy as np
import pandas as pd

from models.arrays import Floats
from models.cart.line import Line
from models.cart.model import CartModel, fit_measurements
from models.conditions import Case, Folded
from models.joint.cases import CaseModel
from models.levels import as_text
from models.measurements import Measurements


def source_case(source: object, folded: Folded, data: Measurements, case: Case) -> object:
    """Where the tree for this case is grown: on the source's most measured, a like one first."""
    if not folded.conditions or as_text(source) in folded.cases:
        return source
    cases = folded.cases.values() if source is None else folded.on(source)
    sizes = {
        each.name: (len(data.rows(data.machines.code(each.name))), each.levels == case.levels)
        for each in cases
    }
    return max(sizes, key=sizes.__getitem__, default=source)


class CartCases(CaseModel):
    """`source`, `nodes` and `line` are those of the tree that is grown where most is measured."""

    @property
    def source(self) -> str:
        return self._tree(Case("")).source

    def nodes(self) -> pd.DataFrame:
        return self._tree(Case("")).nodes()

    def line(self, machine: object) -> Line:
        return self._tree(Case("")).line(machine)

    def fit(self) -> None:
        self._tree(Case(""))

    def cases(self, machine: object) -> list[Case]:
        if not self.conditions:
            self.line(machine)
        return super().cases(machine)

    def is_borrowed(self, case: Case) -> bool:
        return False

    def model_of(self, case: Case) -> CartModel:
        (tree := self._tree(case)).line(case.name)
        return tree

    @cached_property
    def _trees(self) -> dict[object, CartModel]:
        return {}

    def _tree(self, case: Case) -> CartModel:
        source = source_case(self._source, self.folded, self.by_case, case)
        if source not in self._trees:
            self._trees[source] = fit_measurements(self.by_case, source, self._seed)
        return self._trees[source]

    def _predicted(self, case: Case, asked: pd.DataFrame, with_ends: bool) -> Floats:
        return self.model_of(case).predict(asked, case.name).to_numpy()[:, : 3 if with_ends else 1]

    def _unrepeated(self, asked: pd.DataFrame, machine: str) -> Floats:
        """A tree knows nothing of noise, so its own interval stands in."""
        margin = np.empty(len(asked))
        for case, rows in self.folded.split(asked, machine):
            value, _, high = self._predicted(case, asked.iloc[rows], True).T
            margin[rows] = np.log(high / value)
        return margin
