"""`harness recommend --verify`: measures the predicted picks, and asks again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.analysis.advice import Advice
from harness.analysis.question import Question
from harness.analysis.recommendation import advise
from harness.campaign.events import Observer
from harness.campaign.running import measure_picks
from harness.config.inventory import read_inventory
from harness.config.locate import is_inventory, label
from harness.errors import InputError
from harness.text import some
from models.recommend.picks import Pick


def verify(
    question: Question,
    observer: Observer,
    ask: Callable[[Question, Sequence[Pick]], Advice] = advise,
) -> tuple[Advice, int]:
    """The advice once its top picks are measured, and the exit status of measuring them.

    An overall pick is measured in every case, and the pick for one case only in that.
    """
    if not is_inventory(question.data):
        raise InputError(
            f"--verify measures, and {label(question.data)} does not say how to reach the "
            "machines; give the inventory in its place"
        )
    before = ask(question, ())
    predicted = [pick for pick in before.picks[: question.count] if pick.predicted]
    # Other benchmarks may tell of a machine that only an import names.
    listed = read_inventory(question.data, with_benchmarks=False).listed
    if unlisted := {each.machine for each in before.rests_on} - listed:
        observer.warn(f"{label(question.data)} does not list {some(sorted(unlisted))} to measure")
    predicted = [pick for pick in predicted if pick.machine not in unlisted]
    picks: dict[str, list[dict[str, str]]] = defaultdict(list)
    for pick in predicted:
        picks[pick.machine] += [case | pick.levels for case in before.conditions or [{}]]
    for own in before.by_condition if before.conditions[1:] else ():
        if own.predicted and own.machine not in unlisted:
            predicted.append(own)
            cases = (case for case in before.conditions if own.conditions.items() <= case.items())
            picks[own.machine] += [case | own.levels for case in cases]
    if not predicted:
        return before, 0
    status = measure_picks(question.data, {before.benchmark: picks}, observer)
    return ask(replace(question, benchmark=before.benchmark), predicted), status
