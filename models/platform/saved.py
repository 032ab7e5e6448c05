"""A model as versioned plain data. Loading one checks it, and runs nothing that it holds."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from models.errors import ModelError
from models.platform import metrics
from models.platform.classifiers import Trees
from models.platform.dataset import Cleaning
from models.platform.evaluation import Evaluation, Score
from models.platform.model import PlatformModel, Validated
from models.platform.trees import LEAF, Tree

FORMAT = "harness-platform-model"
VERSION = 1

_Share = Annotated[float, Field(ge=0, le=1)]
_Index = Annotated[int, Field(ge=LEAF, lt=2**31)]


class _Data(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)


class _Tree(_Data):
    metric: list[_Index] = Field(min_length=1)
    threshold: list[float]
    left: list[_Index]
    right: list[_Index]
    shares: list[list[_Share]]

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        size = len(self.metric)
        if {len(self.threshold), len(self.left), len(self.right), len(self.shares)} != {size}:
            raise ValueError("its lists differ in length")
        for node, children in enumerate(zip(self.left, self.right, strict=True)):
            if self.metric[node] != LEAF and not all(node < child < size for child in children):
                raise ValueError(f"the children of node {node} do not follow it")
        return self


class _Score(_Data):
    accuracy: _Share
    speedup: float
    accuracy_sdev: float


class _Validation(_Data):
    score: _Score
    baseline: _Score
    baseline_platform: str
    best_speedup: float
    p_value: _Share
    permutations: int
    ranking: dict[str, float]


class _Classifier(_Data):
    vote: Literal["majority", "calls"]
    validation: _Validation
    # A list, because the trees number the metrics and tools reorder the keys of a mapping.
    medians: list[tuple[str, float]]
    trees: list[_Tree] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_its_metrics(self) -> Self:
        names = dict(self.medians)
        if unknown := sorted(set(names) - set(metrics.ALL)):
            raise ValueError(f"unknown metric {unknown[0]}")
        if any(max(tree.metric) >= len(names) for tree in self.trees):
            raise ValueError("a tree tests a metric that is not listed")
        return self


class _Model(_Data):
    method: Literal["tree", "forest"]
    platforms: list[str] = Field(min_length=2)
    programs: int
    usual: _Classifier
    source_only: _Classifier | None

    @model_validator(mode="after")
    def _has_its_platforms(self) -> Self:
        trees = self.usual.trees + (self.source_only.trees if self.source_only else [])
        if any(len(row) != len(self.platforms) for tree in trees for row in tree.shares):
            raise ValueError("a node does not have one share for each platform")
        return self


def to_data(model: PlatformModel) -> dict[str, Any]:
    def classifier(part: Validated) -> dict[str, Any]:
        return {
            "vote": part.vote,
            "validation": _Validation.model_validate(part.evaluation).model_dump(),
            "medians": list(part.classifier.cleaning.medians.items()),
            "trees": [
                {name: getattr(tree, name).tolist() for name in _Tree.model_fields}
                for tree in part.classifier.trees
            ],
        }

    return {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "platforms": list(model.platforms),
        "programs": model.programs,
        "usual": classifier(model.usual),
        "source_only": classifier(model.source_only) if model.source_only else None,
    }


def from_data(data: object) -> PlatformModel:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ModelError("not a platform model; `harness platform train` writes one")
    if data.get("version") != VERSION:
        raise ModelError(
            f"the model has format version {data.get('version')}, and this program reads "
            f"version {VERSION}; upgrade it, or train the model again"
        )
    try:
        saved = _Model.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "model"
        raise ModelError(f"the model is damaged: {place}: {problem['msg']}") from None
    source_only = _validated(saved.source_only) if saved.source_only else None
    return PlatformModel(
        saved.method, tuple(saved.platforms), saved.programs, _validated(saved.usual), source_only
    )


def _validated(saved: _Classifier) -> Validated:
    trees = [Tree(**{name: np.array(values) for name, values in tree}) for tree in saved.trees]
    validation = saved.validation.model_dump()
    for name in ("score", "baseline"):
        validation[name] = Score(**validation[name])
    evaluation = Evaluation(**validation)
    return Validated(Trees(Cleaning(dict(saved.medians)), trees), saved.vote, evaluation)
