"""Made-up trials, histories and repositories to compare and to bisect."""

import itertools
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.compare.question import CompareRequest, contrast_of
from harness.analysis.compare.stored import compare_results
from harness.analysis.question import Question, Topic
from harness.analysis.results import Results
from harness.benchmark.columns import RESERVED
from harness.store.definitions import IMPORTED, Definition
from models.compare.estimates import Standard
from models.history.ancestry import Ancestry
from models.history.bisection import Conclusion, next_step
from models.history.ends import Readings


def planted(effect=lambda row: 1, noise=0.02, repeats=3, seed=0, **levels):
    """Trials of the revisions old and new. `effect` gives the ratio in each configuration."""
    levels = {"machine": ["m"], **levels, "revision": ["old", "new"]}
    table = pd.DataFrame(list(itertools.product(*levels.values())) * repeats, columns=list(levels))
    ratio = np.where(table["revision"] == "new", [effect(row) for row in table.itertuples()], 1)
    scatter = np.random.default_rng(seed).normal(0, noise, len(table))
    return table.assign(time_s=ratio * np.exp(scatter))


def results_of(trials, space=None, metrics=()):
    """As if the trials had been stored and loaded, in one run unless they say otherwise."""
    options = [c for c in trials if c not in RESERVED and c not in metrics and "." not in c]
    space = trials[options].drop_duplicates() if space is None else space[options]
    usual = {"status": "ok", "trial.run": "only", "trial.cut_short": False}
    trials = trials.assign(**{name: value for name, value in usual.items() if name not in trials})
    levels = {name: list(space[name].unique()) for name in options}
    return Results(
        *("b", options, list(metrics), trials, trials[trials["status"] == "ok"], space, len(space)),
        machines=pd.DataFrame(index=trials["machine"].unique()),
        sources=[],
        provenance={},
        definition=Definition("b", IMPORTED, levels, list(metrics)),
    )


def compared(
    trials, space=None, metrics=(), predict=True, metric="time_s", maximize=None, **request
):
    results = results_of(trials, space, metrics)
    question = Question("s.db", metric=metric, higher_is_better=maximize)
    results = replace(results, objective=Topic(question, results.definition, None, None).objective)
    return compare_results(
        results, contrast_of(results, CompareRequest(**request)), predict=predict
    )


def simulated_bisect(time_of, commits=32, places=6, noise=0.03, drift=0.03, seed=0, history=None):
    """The conclusion and its cost in trials.

    `time_of(place, commit)` is NaN for a failure, and infinite for a timeout.
    """
    rng, rows = np.random.default_rng(seed), np.zeros((0, 4))
    history = history or Ancestry([[], *([each] for each in range(commits))])
    factors = np.column_stack([np.arange(places), np.zeros(places, dtype=int)])
    for run in range(200):
        is_timeout, quiet = np.isinf(rows[:, 3]), np.zeros(len(rows), bool)
        value = np.where(is_timeout, np.nan, rows[:, 3])
        readings = Readings(*rows[:, :3].T.astype(np.intp), value, quiet, is_timeout)
        step = next_step(readings, factors, history, Standard(0.02))
        if isinstance(step, Conclusion):
            return step, len(rows)
        pace = rng.normal(0, drift)
        added = [
            (*key, run, time_of(*key) * np.exp(pace + rng.normal(0, noise)))
            for key, count in step.items()
            for _ in range(count)
        ]
        rows = np.vstack([rows, added])
    raise AssertionError("the search does not end")


def git(repo, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", "-C", str(repo), *identity, "-c", "commit.gpgsign=false", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_repository(repo, scripts):
    """A commit for each text of `prog.sh`. Returns their hashes."""
    repo.mkdir()
    git(repo, "init", "-q")
    for number, script in enumerate(scripts):
        (repo / "prog.sh").write_text(f"{script}\n# {number}\n")
        git(repo, "add", ".")
        git(repo, "commit", "-qm", f"Change {number}")
    return git(repo, "rev-list", "--reverse", "HEAD").split()


def printing(cost, slow_cost=None, noise=0.03):
    """A program that prints its cost with noise. It has `slow_cost` when its argument is hash."""
    return (
        f'c={cost}; [ "$1" = hash ] && c={slow_cost or cost}\n'
        "od -An -N12 -tu1 /dev/urandom | awk -v c=$c "
        f"'{{for (i=1; i<=NF; i++) s += $i/255; print \"cost\", c * (1 + {noise} * (s - 6))}}'"
    )


def printing_benchmark(repo, revisions, **keys):
    return {
        "name": "prog",
        "revisions": {"repo": str(repo), "list": revisions},
        "build": "sh -n prog.sh",
        "options": {"mode": ["list", "hash", "tree"]},
        "command": "sh prog.sh {mode}",
        "metrics": {"cost": {"regex": r"cost (\S+)"}},
        "objective": {"minimize": "cost"},
        **keys,
    }
