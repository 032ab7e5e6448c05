"""What the release's `__all__` lists still answers, from the same import path."""

import numpy as np
import pandas as pd

import harness
import models
from harness import errors, results, transports


def test_the_import_paths():
    assert results.load is harness.load and results.Results is harness.Results
    assert errors.HarnessError is harness.HarnessError
    assert {"SILENCE_S", "Address", "Connector", "Pipes"} <= vars(transports).keys()


def test_the_joint_model_tells_its_noise_and_its_own_expectation():
    space = pd.DataFrame({"n": range(1, 31)})
    table = pd.concat([space[::2]] * 3).assign(machine="a")
    table["time_s"] = table["n"] * np.random.default_rng(0).lognormal(0, 0.05, len(table))
    model = models.fit(table, space)
    assert 0.01 < model.noise("a") < model.error("a", cross_validated=False) < 0.3
