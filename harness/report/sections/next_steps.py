"""What to measure next."""

import pandas as pd

from harness.analysis.study import next_steps
from harness.analysis.study.next_steps import Repair, Step
from harness.report.content import Answer, Block, Section, Table, Text
from harness.report.styled import StyledStudy
from harness.report.wording import level_columns, machine_column, sentence, several
from harness.text import counted, percent

_QUESTION = "next", "What to measure next"


def section(study: StyledStudy) -> Section:
    if not study.ranking:
        headline, detail = "The first trials", "There is no trial yet; `harness run` measures them."
        if study.results.left_out:
            headline = "Mend the failures first"
            detail = "Every trial failed. Their errors are listed under coverage and failures."
        return Section([Text(detail)], Answer(*_QUESTION, headline, detail))
    steps = next_steps.steps(study)
    repairs = {repair: _repair(study, repair) for repair in next_steps.repairs(study)}
    advised = [step for step in steps if step.accuracy.advice]
    blocks: list[Block] = [Text(_advice(study, step)) for step in advised]
    picked = [step for step in advised or steps if len(step.picks)]
    if not advised and (done := _enough(study, picked)):
        blocks.append(Text(done))
    if picked:
        blocks.append(_table(study, picked))
    elif (rows := next_steps.first_picks(study)) is not None:
        columns = level_columns(rows, study.varied_choices)
        blocks.append(Table(f"On a new machine, start with these {len(rows)}", columns))
    blocks += [Text(detail, "warning") for _, detail in repairs.values()]

    facts = (
        {"machine": steps[0].machine, "configurations": steps[0].picks.to_dict("records")}
        if steps
        else {}
    )
    if advised:
        _, caution = repairs.get(Repair.DISTURBANCE, ("", ""))
        headline, detail = _headline(study, advised[0]), _advice(study, advised[0])
        return Section(blocks, Answer(*_QUESTION, headline, detail, facts, caution=caution))
    nothing = "Nothing more is needed" if picked else "Nothing is missing"
    headline, detail = next(iter(repairs.values()), (nothing, _enough(study, picked)))
    is_telling = bool(repairs.keys() - {Repair.NO_REPEATS, Repair.ONE_MACHINE})
    return Section(blocks, Answer(*_QUESTION, headline, detail, facts, is_telling=is_telling))


def _headline(study: StyledStudy, step: Step) -> str:
    accuracy, machine = step.accuracy, study.on(step.machine)
    if accuracy.remedy == "quiet":
        return f"Repeat{machine} when idle"
    noun = "repeat" if accuracy.remedy == "repeats" else "configuration"
    return f"{counted(accuracy.amount, noun)}{machine}"


def _advice(study: StyledStudy, step: Step) -> str:
    return sentence(study.completed(step.accuracy.advice))


def _enough(study: StyledStudy, picked: list[Step]) -> str:
    if picked:
        return "The predictions are close enough that no machine needs more configurations."
    if len(study.ranking) < len(study.everyone) or not study.choices:
        return ""
    if study.unmeasured.any():
        return "What is left unmeasured has failed, or is likely to."
    return f"Every configuration has been tried on {counted(len(study.everyone), 'machine')}."


def _table(study: StyledStudy, steps: list[Step]) -> Table:
    rows = pd.concat(step.picks for step in steps)
    machines = [step.machine for step in steps for _ in range(len(step.picks))]
    note = "The best pick is first."
    if len(steps) < len(study.accuracy):
        note += " These are for the machines that are known least well."
    suggest = study.asking("suggest", "--target", steps[0].machine, "-o", "picks.csv")
    return Table(
        "The configurations that would teach the most",
        [machine_column(machines), *level_columns(rows, study.varied)],
        f"{note} To measure such picks, run `{suggest}` and set the design to {{list: picks.csv}}.",
        folded=steps[0].accuracy.remedy != "configurations",
    )


def _repair(study: StyledStudy, repair: Repair) -> tuple[str, str]:
    """A headline and its detail."""
    match repair:
        case Repair.FAILURES:
            machines = several(study.failed["machine"].unique())
            failed = counted(len(study.failed), "trial")
            return "Look into the failures", f"{failed} failed or timed out on {machines}."
        case Repair.DISTURBANCE:
            share = percent(study.disturbed / len(study.results.trials))
            return "The same, on idle machines", (
                f"Other activity disturbed {share} of the trials. "
                "Measure again with `harness run --fresh` when the machines are idle."
            )
        case Repair.NO_REPEATS:
            return "Repeats", "Each configuration has a single value, so its noise is not measured."
        case Repair.ONE_MACHINE:
            return "A second machine", "A second machine would show whether the results carry over."
