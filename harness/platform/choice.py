"""Validates, trains and asks the model that chooses a platform."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pandas as pd

from harness.platform.observer import PlatformObserver
from harness.platform.reading import SourceReader
from models.platform import evaluation, model
from models.platform.dataset import Dataset
from models.platform.evaluation import Evaluation, Variant
from models.platform.model import PlatformModel, Prediction

Skill = Enum("Skill", "NOT_SHOWN SAVES_NO_TIME SAVES_TIME")


def skill(result: Evaluation) -> Skill:
    if not result.skill:
        return Skill.NOT_SHOWN
    saves_no_time = result.score.speedup <= result.baseline.speedup
    return Skill.SAVES_NO_TIME if saves_no_time else Skill.SAVES_TIME


@dataclass(frozen=True)
class Training:
    data: Dataset
    method: str
    vote: str
    repeats: int
    permutations: int
    seed: int
    jobs: int | None
    observer: PlatformObserver

    @property
    def groups(self) -> int:
        return int(self.data.group.max()) + 1

    def evaluate(self) -> Evaluation:
        with self.observer.progress("validating") as report:
            return evaluation.evaluate(self.data, *self._settings(), report)

    def compare(self) -> list[Variant]:
        with self.observer.progress("comparing") as report:
            return evaluation.compare(self.data, self.repeats, self.seed, self.jobs, report)

    def train(self) -> PlatformModel:
        with self.observer.progress("training") as report:
            return model.train(self.data, *self._settings(), report)

    def _settings(self) -> tuple[str, str, int, int, int, int | None]:
        return self.method, self.vote, self.repeats, self.permutations, self.seed, self.jobs


def predict(
    trained: PlatformModel, reader: SourceReader, paths: Sequence[Path], root: Path | None
) -> tuple[Prediction, int]:
    """The answer for the program that the paths make up, and its number of functions."""
    programs = reader.programs(paths, None, root, "program")
    table = pd.DataFrame(reader.read(programs, trained.usual.needs_graphs).rows)
    prediction = model.predict(trained, table)
    if prediction.used is trained.source_only:
        reader.observer.warn(
            "most functions have no graph metrics, so the model's source-only part answers"
        )
    return prediction, len(table)
