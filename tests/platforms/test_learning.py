import json

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from models.errors import ModelError
from models.platform import evaluation, model, saved
from models.platform.classifiers import count_votes, fit_trees
from models.platform.dataset import Cleaning, Functions, join, mean_times
from models.platform.trees import grow_tree

QUICK = {"repeats": 3, "permutations": 19}


def test_cleaning_drops_constant_and_mostly_missing_metrics():
    table = pd.DataFrame({"if_count": range(100), "do_count": 7})
    table["nodes"] = pd.Series([3, 4, 5, 6, 70])
    table["edges"] = pd.Series([3, 4, 5, 6])
    functions = Functions.from_table(table, list(table), np.zeros(100, dtype=int))
    cleaning = Cleaning.learn(functions)
    assert cleaning.medians == {"if_count": 49.5, "nodes": 5}
    assert cleaning.apply(functions)[-1].tolist() == [99, 5]


def test_speedup_is_summed_mean_time_over_summed_chosen_time():
    seconds = np.array([[1.0, 3.0], [10.0, 6.0], [2.0, 2.0]])
    always_second = evaluation.score(seconds, np.array([1, 1, 1]))
    assert (always_second.accuracy, always_second.speedup) == pytest.approx((2 / 3, 12 / 11))
    assert evaluation.best_speedup(seconds) == pytest.approx(12 / 9)


@pytest.mark.parametrize(
    ("platforms", "speedup"),
    [
        (["opteron-256", "pentium4-670"], 1.132),
        (["opteron-2220", "pentium-ee-965"], 1.110),
        (["opteron-2220", "xeon-e5335"], 1.125),
        (["opteron-2220", "xeon-e5335", "pentium-ee-965"], 1.169),
    ],
)
def test_the_best_speedups_of_the_papers_experiments(data_dir, platforms, speedup):
    times = mean_times(pd.read_csv(data_dir / "platforms/spec/runtimes.csv"), platforms)
    assert round(evaluation.best_speedup(times.to_numpy()), 3) == speedup


def test_the_tree_keeps_signal_and_prunes_noise():
    random = np.random.default_rng(0)
    features = random.random((400, 3), dtype=np.float32)
    truth = (features[:, 1] > 0.5).astype(int)
    labels = truth ^ (random.random(400) < 0.05)
    tree = grow_tree(features, labels, 2, seed=0)
    full = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2).fit(features, labels)
    assert (tree.metric[0], tree.threshold[0]) == (1, pytest.approx(0.5, abs=0.02))
    assert len(tree.metric) < full.tree_.node_count / 2
    assert (tree.predict(features).argmax(axis=1) == truth).mean() > 0.97


@pytest.mark.parametrize(("method", "chosen"), [("tree", 0), ("forest", 1)])
def test_only_the_forest_weighs_programs_equally(method, chosen):
    program = np.array([0] * 100 + [1, 2, 3])
    functions = Functions.from_table(pd.DataFrame({"if_count": [1] * 103}), ["if_count"], program)
    classifier = fit_trees(functions, np.array([0, 1, 1, 1]), 2, method, seed=0)
    assert classifier.shares(functions)[0].argmax() == chosen


def test_votes_weights_and_ties():
    shares, program = np.array([[0.6, 0.4], [0.6, 0.4], [0.0, 1.0]]), np.zeros(3, dtype=int)
    for weights, chosen in (([1, 1, 1], 0), ([1, 1, 50], 1), ([1, 1, 2], 1)):
        assert count_votes(shares, np.array(weights, dtype=float), program, 1)[0] == [chosen]


def test_folds_are_stratified_and_keep_groups_whole():
    winners, group = np.array([0] * 8 + [1] * 4), np.array([0, 0, *range(1, 11)])
    splits = {tuple(evaluation.split(winners, group, np.random.default_rng(n))) for n in range(20)}
    assert len(splits) > 10
    for folds in map(np.array, splits):
        assert folds[0] == folds[1]
        assert (folds[winners == 0].sum(), folds[winners == 1].sum()) == (4, 2)


@pytest.mark.parametrize("platforms", [2, 3])
def test_real_signal_is_skill(made_up, platforms):
    result = evaluation.evaluate(join(*made_up(18, platforms)), **QUICK)
    assert (result.score.accuracy, result.baseline.accuracy) == (1, 1 / platforms)
    assert result.score.speedup == pytest.approx(result.best_speedup)
    assert (result.p_value, result.skill) == (0.05, True)
    assert next(iter(result.ranking)) == "for_count"


def test_recognising_a_program_is_not_skill(made_up):
    functions, times = made_up(24, signal=False)
    functions["if_count"] = functions["program"].str[1:].astype(int)
    result = evaluation.evaluate(join(functions, times), **QUICK)
    assert result.score.accuracy < 0.6
    assert not result.skill


def test_groups_stop_a_program_from_being_tested_on_its_twin(made_up):
    functions, times = made_up(32, signal=False)
    number = functions["program"].str[1:].astype(int)
    twins = number // 4 * 2 + number % 2
    functions = functions[["program"]].assign(if_count=twins)
    apart = evaluation.cross_validate(join(functions, times), "tree", 5)[0]["majority"]
    grouped = join(functions.assign(group=twins), times)
    together = evaluation.cross_validate(grouped, "tree", 5)[0]["majority"]
    assert together.accuracy < 0.5 < apart.accuracy


def test_one_platform_that_always_wins_is_not_skill(made_up):
    functions, times = made_up()
    times["seconds"] = times["platform"].map({"a": 2.0, "b": 1.0})
    result = evaluation.evaluate(join(functions, times), **QUICK)
    assert (result.score.accuracy, result.baseline_platform, result.skill) == (1, "b", False)


def test_the_comparison_really_leaves_the_metrics_out(made_up):
    functions, times = made_up()
    functions = functions.rename(columns={"for_count": "notice_22_count"})
    variants = evaluation.compare(join(functions, times), repeats=1)
    assert {each.method for each in variants} == {"tree", "forest", "svm", "network"}
    for each in variants:
        assert (each.score.accuracy > 0.85) == (each.metrics != "no quality"), each


def test_programs_without_both_halves_are_named(made_up):
    functions, times = made_up()
    data = join(functions[functions["program"] != "p03"], times.iloc[1:])
    assert data.left_out == {"no run time on every platform": ["p00"], "no metrics": ["p03"]}


def test_a_misspelt_platform_is_named(made_up):
    functions, times = made_up()
    times.loc[0, "platform"] = "typo"
    with pytest.raises(ModelError, match="typo has 1"):
        join(functions, times)


@pytest.fixture(scope="module")
def trained(made_up):
    return model.train(join(*made_up()), **QUICK)


def test_a_saved_model_predicts_and_explains(trained):
    loaded = saved.from_data(json.loads(json.dumps(saved.to_data(trained), sort_keys=True)))
    program = pd.DataFrame({"for_count": [6, 7, 5, 0], "if_count": 1, "nodes": 5})
    prediction = model.predict(loaded, program)
    assert (prediction.platform, prediction.votes) == ("b", {"a": 0.25, "b": 0.75})
    assert [(each.metric, each.effect) for each in prediction.reasons] == [("for_count", 0.25)]
    assert prediction.used.evaluation == trained.usual.evaluation
    assert model.predict(loaded, program.drop(columns="nodes")).used is loaded.source_only


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.update(version=2), "format version 2"),
        (lambda data: data.pop("format"), "not a platform model"),
        (lambda data: data["platforms"].append("c"), "one share for each platform"),
        (lambda data: data["usual"].update(medians=[]), "not listed"),
        (lambda data: data["usual"]["trees"][0].update(left=[0, -1, -1]), "do not follow"),
    ],
)
def test_a_damaged_model_is_refused(trained, damage, cause):
    data = saved.to_data(trained)
    damage(data)
    with pytest.raises(ModelError, match=cause):
        saved.from_data(data)
