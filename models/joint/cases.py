"""The joint model of a benchmark with conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from models.accuracy import GOOD_ENOUGH, Accuracy, worst
from models.conditions import Case, Folded
from models.joint.model import JointModel
from models.measurements import clean, unmeasured_machine
from models.progress import Progress


class CaseModel:
    """Configurations include their conditions here. `joint` is the model of `folded`."""

    def __init__(self, folded: Folded, joint: JointModel) -> None:
        self.folded, self.joint = folded, joint

    @property
    def left_out(self) -> int:
        return self.joint.left_out

    def predict(self, configurations: pd.DataFrame, machine: object) -> pd.DataFrame:
        """NaN under a condition that the machine has no measurement with."""
        known = self.cases(machine)
        values = np.full((len(configurations), 3), np.nan)
        for case, rows in self.folded.split(configurations, machine):
            if case in known:
                values[rows] = self.joint.predict(configurations.iloc[rows], case.name)
        return pd.DataFrame(values, configurations.index, ["predicted", "low", "high"])

    def cases(self, machine: object) -> list[Case]:
        """Those of the machine that have a measurement. There must be one."""
        cases = [self.folded.cases[name] for name in self.joint.data.machines.texts]
        if found := [case for case in self.folded.on(machine) if case in cases]:
            return found
        machines = list(dict.fromkeys(case.machine for case in cases))
        raise unmeasured_machine(self.joint.data.metric, machine, machines)

    def accuracies(self, machine: object, target: float = GOOD_ENOUGH) -> dict[Case, Accuracy]:
        return {case: self.joint.accuracy(case.name, target) for case in self.cases(machine)}

    def accuracy(self, machine: object, target: float = GOOD_ENOUGH) -> Accuracy:
        """That of the machine's case which is known least well."""
        return worst(self.accuracies(machine, target).values())

    def error(self, machine: object) -> float:
        return self.accuracy(machine).error

    def warnings(self, machine: object) -> list[str]:
        return self.joint.warnings(self.accuracy(machine).machine)

    def explain(self, machine: object) -> str:
        return "\n\n".join(self.joint.explain(case.name) for case in self.cases(machine))


def fit_cases(
    table: pd.DataFrame,
    space: pd.DataFrame,
    conditions: Sequence[str] = (),
    *,
    metric: str = "time_s",
    seed: int = 0,
    progress: Progress | None = None,
) -> CaseModel:
    """One fit for all machines and conditions. The table and the space hold the conditions."""
    folded = Folded(table, space, conditions)
    return CaseModel(folded, JointModel(clean(folded.table, folded.space, metric), seed, progress))
