"""The tables that evaluation.tuning replays, and the two searches that it compares with."""

from functools import cache

import numpy as np
import optuna
import pandas as pd

from models.spaces import lattice_of
from tests.support.tuning_spaces import PLANTED, Problem

TUNING = ["tuning/convolution", "tuning/dedispersion", "tuning/7z"]
OTHERS = ["large/javagc", "inputs/xz", "revisions/lrzip"]


@cache
def table_problems(data, name):
    """A problem for each machine, input or revision of a table."""
    table = pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    place = next((each for each in ("machine", "input", "revision") if each in table), None)
    options = [each for each in table if each not in (place, "value", "spread")]
    problems = {}
    for label, rows in table.groupby(place, sort=False) if place else [("only", table)]:
        rows = rows.groupby(options, as_index=False)["value"].mean()
        values = rows["value"].to_numpy()
        problems[str(label)] = Problem(
            rows[options], lambda picks, values=values: values[picks.index], np.nanmin(values)
        )
    return problems


def problem_for(data, name, seed):
    """A planted space is drawn from the seed. A table's machines take the seeds in turn."""
    if name in PLANTED:
        return "planted", PLANTED[name](seed)
    problems = table_problems(data, name)
    label = list(problems)[seed % len(problems)]
    return label, problems[label]


def random_search(data, name, seed, budget):
    """The cost of each configuration in turn, over the optimum."""
    _, problem = problem_for(data, name, seed)
    lattice = lattice_of(problem.space)
    picks = lattice.frame(lattice.sample(budget, np.random.default_rng(seed)))
    return problem.cost(picks) / problem.optimum


def tpe_search(data, name, seed, budget):
    """Optuna's default sampler, which sees each result before its next pick.

    Numeric levels keep their order. A pick outside the space moves to the nearest one inside. A
    repeated pick costs nothing, but a search that repeats itself for long gets a random one.
    """
    _, problem = problem_for(data, name, seed)
    lattice = lattice_of(problem.space)
    rng = np.random.default_rng(seed)
    sizes = np.array([len(option) for option in lattice.options])
    ordered = np.array([each.numbers is not None and len(each) > 2 for each in lattice.options])
    distributions = {
        name: optuna.distributions.IntDistribution(0, size - 1)
        if is_ordered
        else optuna.distributions.CategoricalDistribution(range(size))
        for name, size, is_ordered in zip(lattice.names, sizes.tolist(), ordered, strict=True)
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    costs, repeats = {}, 0
    while len(costs) < budget:
        if repeats >= 10:
            codes = lattice.sample(1, rng)[0].tolist()
            study.enqueue_trial(dict(zip(lattice.names, codes, strict=True)))
        trial = study.ask(distributions)
        row = np.array([[trial.params[name] for name in lattice.names]])
        if not lattice.valid(row)[0]:
            apart = np.abs(lattice.listed() - row)
            apart = np.where(ordered, apart / sizes, apart > 0).sum(axis=1)
            row = lattice.listed()[[rng.choice(np.flatnonzero(apart == apart.min()))]]
        repeats = repeats + 1 if row.tobytes() in costs else 0
        cost = costs[row.tobytes()] = problem.cost(lattice.frame(row))[0] / problem.optimum
        study.tell(trial, np.inf if np.isnan(cost) else cost)
    return np.array(list(costs.values()))
