"""What to measure next."""

import pandas as pd

from harness.analysis.study import predictions
from harness.analysis.study.predictions import Step
from harness.reporting.content import Answer, Block, Section, Table, Text
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import level_columns, machine_column, sentence, several
from harness.text import counted, percent

_QUESTION = "next", "What to measure next"
_WHEN_IDLE = "The same, on idle machines"
_DISTURBED = 0.2


def section(study: StyledStudy) -> Section:
    if not study.lab.ranking:
        headline = "The first trials"
        detail = f"There is no trial yet; `{study.running()}` measures them."
        if study.results.left_out:
            headline = "Mend the failures first"
            detail = "Every trial failed. Their errors are listed under coverage and failures."
        return Section([Text(detail)], Answer(*_QUESTION, headline, detail))
    if study.is_suite and not _faults(study):
        return Section([])
    steps = predictions.steps(study, study.accuracy) if study.choices else []
    faults, wishes = _faults(study), _wishes(study)
    advised = [step for step in steps if step.accuracy.advice]
    blocks: list[Block] = [Text(_advice(study, step)) for step in advised]
    picked = [step for step in advised or steps if len(step.picks)]
    if not advised and (done := _enough(study, picked)):
        blocks.append(Text(done))
    if picked:
        blocks.append(_table(study, picked))
    elif study.choices and (rows := predictions.first_picks(study)) is not None:
        columns = level_columns(rows, study.varied_choices)
        blocks.append(Table(f"On a new machine, start with these {len(rows)}", columns))
    blocks += [Text(detail, "warning") for detail in (faults | wishes).values()]

    facts = (
        {"machine": steps[0].machine, "configurations": steps[0].picks.to_dict("records")}
        if steps
        else {}
    )
    if advised:
        caution = faults.get(_WHEN_IDLE, "")
        headline, detail = _headline(study, advised[0]), _advice(study, advised[0])
        return Section(blocks, Answer(*_QUESTION, headline, detail, facts, caution=caution))
    nothing = "Nothing more is needed" if picked else "Nothing is missing"
    headline, detail = next(iter((faults | wishes).items()), (nothing, _enough(study, picked)))
    return Section(blocks, Answer(*_QUESTION, headline, detail, facts, is_telling=bool(faults)))


def _headline(study: StyledStudy, step: Step) -> str:
    accuracy, machine = step.accuracy, study.on(step.machine)
    if accuracy.remedy == "quiet":
        return f"Repeat{machine} when idle"
    noun = "repeat" if accuracy.remedy == "repeats" else "configuration"
    return f"{counted(accuracy.amount, noun)}{machine}"


def _advice(study: StyledStudy, step: Step) -> str:
    return sentence(study.worded(step.accuracy.fix))


def _enough(study: StyledStudy, picked: list[Step]) -> str:
    if picked:
        return "The predictions are close enough that no machine needs more configurations."
    if len(study.lab.ranking) < len(study.lab.everyone) or not study.choices:
        return ""
    if any(study.lab.unmeasured.values()):
        return "What is left unmeasured has failed, or is likely to."
    return f"Every configuration has been tried on {counted(len(study.lab.everyone), 'machine')}."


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


def _faults(study: StyledStudy) -> dict[str, str]:
    """Headlines with their details, the most pressing first."""
    found, failed, trials = {}, study.cells.failed, study.results.trials
    if len(failed):
        count, machines = counted(len(failed), "trial"), several(failed["machine"].unique())
        found["Look into the failures"] = f"{count} failed or timed out on {machines}."
    if (share := trials["trial.disturbed"].sum() / len(trials)) > _DISTURBED:
        how = "" if study.results.is_imported else f" with `{study.running('--fresh')}`"
        found[_WHEN_IDLE] = (
            f"Other activity disturbed {percent(share)} of the trials. "
            f"Measure again{how} when the machines are idle."
        )
    return found


def _wishes(study: StyledStudy) -> dict[str, str]:
    found = {}
    if not study.cells.has_repeats:
        found["Repeats"] = "Each configuration has a single value, so its noise is not measured."
    if len(study.lab.everyone) == 1:
        found["A second machine"] = "A second machine would show whether the results carry over."
    return found
