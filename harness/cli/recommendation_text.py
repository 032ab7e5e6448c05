"""The answer of `harness recommend`, as tables, as commands or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from harness.analysis.advice import Advice, Verification
from harness.analysis.pick_text import carrying_lines, dependence
from harness.analysis.question import Question, setting_texts
from harness.benchmark.needs_text import NEEDS_TITLE, limit_line, needs_lines
from harness.cli.output import print_table, print_text, say
from harness.errors import InputError
from harness.text import counted, number, percent, some
from models.joint.effects import Interaction, OptionEffect
from models.recommend.picks import Pick

_MOST_MACHINES = 30
_MOST_PAIRS = 5
_MOST_GROUNDS = 5
_LEAST_SHARE = 0.001
_BASES = {"measured": "measured", "mixed": "partly measured", "predicted": "predicted"}


def advice_record(advice: Advice) -> dict[str, Any]:
    hidden = "best" if len(advice.metrics) > 1 else "front", "space_warnings"
    return {key: value for key, value in asdict(advice).items() if key not in hidden}


def print_advice(question: Question, advice: Advice) -> None:
    if advice.verified:
        _print_verified(advice.verified)
    scope = _scope(question, advice)
    if not advice.picks:
        print_text(_nothing(question, advice))
        if misses := advice.nearest_misses:
            lines = ([*each.conditions.values(), each.machine, *_cells(each)] for each in misses)
            header = [*misses[0].conditions, "machine", *_header(misses[0])]
            print_table(header, lines, "What comes nearest to the limits")
            for each in (x for miss in misses for x in miss.limits if x.bound is not None):
                print_text(f"The {limit_line(each)}")
    elif advice.best:
        end = "highest" if advice.metric in advice.maximize else "lowest"
        _print_picks(advice.best, f"{advice.benchmark}: {end} {advice.metric} {scope}")
        print_text(_verdict(advice))
        for each in advice.best[0].limits if _is_hidden(advice) else ():
            print_text(f"The first, under the {limit_line(each)}")
    else:
        others = some(advice.metrics[1:], 12, prose=True)
        title = f"{advice.benchmark}: {advice.metric} against {others} {scope}"
        _print_picks(advice.front, title, "may be no better than a row above")
    if len(advice.conditions) > 1 and advice.picks:
        print_text(
            f"Each value is a geometric mean over {_cases(advice.conditions)}; "
            "a plain mean if it can be 0."
        )
    if advice.needs:
        print_text(f"\n{NEEDS_TITLE}")
        print_text("\n".join(f"  {line}" for line in needs_lines(advice.needs)))
    if advice.by_condition and len(advice.conditions) > 1:
        print_text()
        _print_by_condition(advice)
    if advice.machines:
        print_text()
        _print_picks(advice.machines[:_MOST_MACHINES], "Each machine at its best")
        if len(advice.machines) > _MOST_MACHINES:
            print_text(f"--json lists all {len(advice.machines):,} machines.")
    if advice.carry_over:
        print_text(" ".join(carrying_lines(advice.carry_over)))
    for grounds in advice.rests_on[:_MOST_GROUNDS]:
        print_text(f"The values for {grounds.machine} rest on {grounds}.")
    if len(advice.rests_on) > _MOST_GROUNDS:
        print_text(f"--json says that of all {len(advice.rests_on):,} such machines.")
    if advice.effects:
        print_text()
        print_effects(
            f"{advice.metric}, on {advice.effects_on}", advice.effects, advice.interactions
        )
    if accuracy := advice.accuracy:
        print_text()
        print_text(f"Expected error of a prediction on {accuracy.machine}: {accuracy.figure}")
        if accuracy.advice and not any(accuracy.advice in each for each in advice.warnings):
            print_text(f"Advice: {accuracy.advice}")


def print_commands(question: Question, advice: Advice) -> None:
    """Standard output has nothing else, so it can be piped into sh."""
    if not advice.picks:
        raise InputError(_nothing(question, advice))
    if not (commands := advice.commands):
        raise InputError(
            f"the store does not say how {advice.benchmark} is run, as with imported data; "
            "`harness run` on its inventory records that"
        )
    first = advice.picks[0]
    value = first.metrics[advice.metric]
    say(f"the pick for {first.machine}: {advice.metric} {_number(value.value)}, {value.basis}")
    say(*(f"it rests on {each}" for each in advice.rests_on if each.machine == first.machine))
    say(*advice.command_needs)
    for script in filter(None, [commands.build, commands.service, commands.command]):
        print_text(script)


def _is_hidden(advice: Advice) -> bool:
    """Whether the table lacks a limit's bound, or has a mean in place of the value it binds."""
    return any(each.conditions or each.bound is not None for each in advice.best[0].limits)


def _place(question: Question) -> str:
    return "in the lab" if question.machine is None else f"on {question.machine}"


def _scope(question: Question, advice: Advice) -> str:
    fixed = [
        f"{name}={levels[0]}"
        for name, levels in _levels(advice.conditions).items()
        if not levels[1:]
    ]
    # A short hash is the start of its revision.
    typed = [
        e for e in setting_texts(question.settings, {}) if not any(f.startswith(e) for f in fixed)
    ]
    limits = " and ".join(dict.fromkeys([*fixed, *typed, *advice.where]))
    return f"{_place(question)}, with {limits}" if limits else _place(question)


def _nothing(question: Question, advice: Advice) -> str:
    if advice.where:
        limits = [*setting_texts(question.settings, {}), *advice.where]
        wanted = f"meets {' and '.join(limits)} {_place(question)}"
    else:
        wanted = f"runs {_scope(question, advice)}"
    if advice.by_condition:
        unmet = [each.conditions for each in advice.nearest_misses]
        named = [" ".join(map("=".join, each.items())) for each in unmet]
        wanted += f" with {some(named, 6, prose=True)}" if named else " in every case at once"
    return f"{advice.benchmark}: no configuration {wanted}, as measured or as predicted."


def _levels(cases: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    names = cases[0] if cases else {}
    return {name: list(dict.fromkeys(case[name] for case in cases)) for name in names}


def _cases(cases: Sequence[Mapping[str, str]]) -> str:
    varied = ((name, levels) for name, levels in _levels(cases).items() if levels[1:])
    return "; ".join(f"{name} {some(levels, 6, prose=True)}" for name, levels in varied)


def _print_picks(
    picks: list[Pick], title: str, tie: str = "within the uncertainty of the first"
) -> None:
    lines = [[pick.machine, *_cells(pick), _note(pick, tie)] for pick in picks]
    print_table(["machine", *_header(picks[0]), "note"], lines, title)


def _header(pick: Pick) -> list[str]:
    return [
        *pick.levels,
        *(word for name in pick.metrics for word in (name, "90% interval", "basis")),
    ]


def _cells(pick: Pick) -> list[str]:
    cells = list(pick.levels.values())
    for each in pick.metrics.values():
        cells += [_number(each.value), _interval(each.low, each.high), each.basis]
    return cells


def _note(pick: Pick, tie: str = "") -> str:
    notes = [
        "confirmed by the search" if pick.confirmed else "",
        tie if pick.tied else "",
        "" if pick.within_limits_surely else "may break a limit",
    ]
    return "; ".join(filter(None, notes))


def _verdict(advice: Advice) -> str:
    first, *others = advice.best
    verdict = (
        f"The first is {'predicted; --verify measures it' if first.predicted else 'measured'}."
    )
    sign = -1 if advice.metric in advice.maximize else 1
    value = first.metrics[advice.metric].value
    rivals = [pick.metrics[advice.metric] for pick in others]
    better = [each for each in rivals if sign * each.value < sign * value]
    if any(each.measured for each in better):
        verdict += (
            f" It leads on {counted(first.repeats, 'trial')}; a better value below may be luck."
        )
    if not all(each.measured for each in better):
        verdict += " A row below is predicted to be better; --verify measures it."
    if ties := sum(pick.tied for pick in others):
        verdict += f" Too close to call against {counted(ties, 'other')} listed here."
    return verdict


def _print_by_condition(advice: Advice) -> None:
    first, lines = advice.by_condition[0], []
    for pick in advice.by_condition:
        if pick.overall is None:
            last = pick.machine
        elif pick.levels == advice.best[0].levels:
            last = "the same pick"
        else:
            loss = "" if pick.overall_cost is None else f"{percent(abs(pick.overall_cost))} "
            side = "better" if (pick.overall_cost or 0) < 0 else "worse"
            loss, side = ("", "as good") if loss in ("0% ", "<0.1% ") else (loss, side)
            last = f"{loss}{side} ({_number(pick.overall.value)}, {pick.overall.basis})"
        lines.append([*pick.conditions.values(), *_cells(pick), last, _note(pick)])
    title = f"The best for each {some(first.conditions, prose=True)}"
    header = [*first.conditions, *_header(first), "the overall pick is" if first.overall else "on"]
    print_table([*header, "note"], lines, f"{title} on {first.machine}" if first.overall else title)


def print_effects(
    subject: str, effects: Sequence[OptionEffect], interactions: Sequence[Interaction] = ()
) -> None:
    title = f"Average effect on {subject}"
    if clear := [each for each in effects if each.clear]:
        size = "difference" if clear[0].ratio is None else "ratio"
        header = ["option", "share", size, "90% interval", "highest at", "lowest at", "basis"]
        print_table(header, map(_effect_cells, clear), title)
    else:
        print_text(title)
    if unclear := [each.option for each in effects if not each.clear and not each.entangled]:
        print_text(f"No clear average effect: {some(unclear, 12)}")
    for each in [each for each in effects if each.goes_both_ways][:_MOST_PAIRS]:
        print_text(f"In single pairs, {dependence(each)}.")
    groups = (sorted([each.option, *each.entangled]) for each in effects if each.entangled)
    for names in dict.fromkeys(some(group, 8, prose=True) for group in groups):
        print_text(f"The data cannot part the effects of {names}: they change together.")
    pairs = [
        f"{pair.first} with {pair.second} ({pair.share:.1%}, {_BASES[pair.basis]})"
        for pair in interactions
        if pair.clear and pair.share >= _LEAST_SHARE
    ]
    if interactions:
        print_text(f"Interactions: {some(pairs, _MOST_PAIRS) or 'none beyond the uncertainty'}")


def _effect_cells(effect: OptionEffect) -> list[str]:
    size = _number(effect.difference or 0) if effect.ratio is None else f"{effect.ratio:.3f}x"
    basis = counted(effect.pairs, "measured pair") if effect.pairs else "the model"
    return [
        *(effect.option, f"{effect.share:.1%}", size, _interval(effect.low, effect.high)),
        *(effect.highest, effect.lowest),
        f"{basis} and the model" if effect.basis == "mixed" else basis,
    ]


def _print_verified(checks: list[Verification]) -> None:
    given = list(dict.fromkeys(name for check in checks for name in check.conditions))

    def line(check: Verification) -> list[str]:
        if check.measured is None:
            outcome = ["-", "no successful trial"]
        else:
            outcome = [_number(check.measured), f"{'in' if check.held else 'out'}side the interval"]
        levels = [*(check.conditions.get(name, "(all)") for name in given), *check.levels.values()]
        expected = [_number(check.predicted), _interval(check.low, check.high)]
        return [check.machine, *levels, check.metric, *expected, *outcome]

    header = ["machine", *given, *checks[0].levels, "metric", "predicted", "90% interval"]
    print_table([*header, "measured", "note"], map(line, checks), "Verified")
    print_text()


def _number(value: float) -> str:
    return number(value, 4, table=True)


def _interval(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"
