"""The design that each key under `design:` stands for."""

from collections.abc import Callable
from typing import Any

from harness.config.layers import Layers
from harness.designs.adaptive import Adaptive
from harness.designs.base import Design
from harness.designs.fractional import Fractional
from harness.designs.full import Full
from harness.designs.listed import PickList
from harness.designs.optimize import Optimize
from harness.designs.sample import RandomSample
from harness.designs.transfer import Transfer

_DESIGNS: dict[str, Callable[[Any, Layers], Design]] = {
    "random": lambda size, _: RandomSample(size),
    "fractional": lambda resolution, _: Fractional(resolution),
    "listed": lambda path, layers: PickList(layers.resolve("design", path)),
    "transfer": lambda keys, _: Transfer(keys.sample, keys.source, keys.picks),
    "adaptive": lambda target, layers: Adaptive(target, layers.keys.design.budget),
    "optimize": lambda budget, _: Optimize(budget),
}


def read_design(layers: Layers) -> Design:
    keys = layers.keys.design
    named = (make(value, layers) for key, make in _DESIGNS.items() if (value := getattr(keys, key)))
    return next(named, Full())
