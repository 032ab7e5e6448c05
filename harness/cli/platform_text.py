"""Prints evaluations and predictions of platforms, always beside the baseline."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from harness.cli.output import print_json, print_table, print_text
from harness.platform.choice import Skill, Training, skill
from harness.text import counted
from models.platform.evaluation import Evaluation, Score, Variant
from models.platform.model import PlatformModel, Prediction

_METRICS_SHOWN = 10


def verdict(result: Evaluation) -> str:
    baseline = f"always picking {result.baseline_platform}"
    figures = (
        f"{result.score.accuracy:.0%} against {result.baseline.accuracy:.0%}, "
        f"p = {result.p_value:.2g}"
    )
    if skill(result) is Skill.NOT_SHOWN:
        return f"No evidence of skill: this is not shown to beat {baseline} ({figures})."
    text = f"Better than guessing: it is right more often than {baseline} ({figures})."
    if skill(result) is Skill.SAVES_NO_TIME:
        text += " But it saves no more time, because its mistakes cost more."
    return text


def _figures(result: Evaluation) -> dict[str, Any]:
    return {
        **asdict(result.score),
        "baseline_platform": result.baseline_platform,
        "baseline_accuracy": result.baseline.accuracy,
        "baseline_speedup": result.baseline.speedup,
        "best_speedup": result.best_speedup,
        "p_value": result.p_value,
        "permutations": result.permutations,
        "skill": result.skill,
        "verdict": verdict(result),
    }


def _cells(score: Score) -> list[str]:
    return [f"{score.accuracy:.1%}", f"{score.speedup:.3f}"]


def print_evaluation(
    training: Training, result: Evaluation, variants: Sequence[Variant], as_json: bool
) -> None:
    data, method, vote, repeats = training.data, training.method, training.vote, training.repeats
    wins = dict(zip(data.platforms, data.wins.tolist(), strict=True))
    groups, functions = training.groups, len(data.functions.program)
    if as_json:
        setting = {"method": method, "vote": vote, "repeats": repeats, "platforms": data.platforms}
        sizes = {"programs": len(data.programs), "groups": groups, "functions": functions}
        ranking = [{"metric": name, "share": share} for name, share in result.ranking.items()]
        comparison = [
            {"method": each.method, "vote": each.vote, "metrics": each.metrics} | asdict(each.score)
            for each in variants
        ]
        details = {"wins": wins, "left_out": data.left_out, "ranking": ranking}
        print_json(setting | sizes | _figures(result) | details | {"comparison": comparison})
        return
    grouped = f" in {groups} groups" if groups < len(data.programs) else ""
    print_text(f"{len(data.programs)} programs{grouped}, {functions:,} functions")
    print_text("Fastest: " + ", ".join(f"{name} for {count}" for name, count in wins.items()))
    print_table(
        ["choice", "accuracy", "speedup"],
        [
            [f"{method}, {vote} vote", *_cells(result.score)],
            [f"always {result.baseline_platform}", *_cells(result.baseline)],
            ["best possible", *_cells(Score(1, result.best_speedup))],
        ],
        title=f"\nTwo-fold cross-validation by program, {repeats} repeats "
        f"(standard deviation of accuracy {result.score.accuracy_sdev:.1%})",
    )
    print_text(f"\n{verdict(result)}")
    if result.ranking:
        shown = list(result.ranking.items())[:_METRICS_SHOWN]
        rows = [[name, f"{share:.1%}"] for name, share in shown]
        print_table(["metric", "share"], rows, title="\nMetrics nearest the trees' roots")
    if variants:
        print_table(
            ["method", "vote", "metrics", "accuracy", "speedup"],
            [[each.method, each.vote, each.metrics, *_cells(each.score)] for each in variants],
            title="\nOn the same folds (the best of many rows flatters itself)",
        )


def print_prediction(
    model: PlatformModel, prediction: Prediction, functions: int, as_json: bool
) -> None:
    used, validation = prediction.used, prediction.used.evaluation
    if as_json:
        answer = {
            "platform": prediction.platform,
            "votes": prediction.votes,
            "functions": functions,
            "deciding_metrics": [asdict(reason) for reason in prediction.reasons],
            "method": model.method,
            "vote": used.vote,
            "source_only": not used.needs_graphs,
            "programs": model.programs,
        }
        print_json(answer | _figures(validation))
        return
    print_text(f"Predicted fastest platform: {prediction.platform}")
    votes = sorted(prediction.votes.items(), key=lambda item: -item[1])
    weighted = ", weighted by estimated calls" if used.vote == "calls" else ""
    print_table(
        ["platform", "vote"],
        [[name, f"{share:.0%}"] for name, share in votes],
        title=f"\nThe vote of {counted(functions, 'function')}{weighted}",
    )
    if prediction.reasons:
        print_table(
            ["metric", "effect", "median here", "median in training"],
            [
                [r.metric, f"{r.effect:+.1%}", f"{r.program_median:g}", f"{r.training_median:g}"]
                for r in prediction.reasons
            ],
            title="\nThe metrics that decided it",
        )
    else:
        print_text("\nNo metric decided it: most of the training functions had this platform.")
    print_text(
        f"\nValidated on {model.programs} programs: accuracy {validation.score.accuracy:.0%}, "
        f"baseline {validation.baseline.accuracy:.0%}; speedup {validation.score.speedup:.3f}, "
        f"baseline {validation.baseline.speedup:.3f}."
    )
    print_text(verdict(validation))
