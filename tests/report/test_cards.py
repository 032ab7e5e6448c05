"""Every number on a card is one that a command gives."""

import ast
import functools
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

import harness
from harness import reporting
from harness.benchmark.objective import Objective
from harness.text import number, percent
from tests.support import inline
from tests.support.lab import Lab
from tests.support.stores import make_store

pytestmark = pytest.mark.timeout(600)

# Names and levels have no digits, so every digit on a card is a number.
LEVELS = {"level": [*"abcd"], "mode": ["lean", "rich"], "flip": ["off", "on"]}
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?%?")
LIMIT = "size < 1.5 * best"
CHECKED = set()


def planted(**conditions):
    levels = {"machine": ["quick", "middling", "slow"], **conditions, **LEVELS}
    cells = itertools.product(*levels.values(), range(4))
    rows = pd.DataFrame([cell[:-1] for cell in cells], columns=list(levels))
    is_odd = rows["machine"] != "quick"
    if conditions:
        is_odd ^= rows["input"] == "video"
    times = rows["machine"].map({"quick": 2, "middling": 3, "slow": 5})
    times *= rows["level"].map({"a": 1, "b": 1.5, "c": 2, "d": 3})
    times *= np.where(rows["mode"] == "rich", np.where(is_odd, 0.7, 1.6), 1)
    times *= np.where(rows["flip"] == "on", np.where(rows["level"] < "c", 1.2, 0.85), 1)
    if conditions:
        times *= np.where((rows["revision"] == "new") & (rows["level"] == "c"), 1.3, 1)
    sizes = rows["level"].map({"a": 900, "b": 140, "c": 120, "d": 100})
    noise = np.random.default_rng(0).lognormal(0, 0.01, len(rows))
    return rows.assign(time_s=times * noise, size=sizes)


def said(*words):
    return json.loads(inline.harness(*words, "--json", expect=None).stdout)


def checks(*cards):
    """The test returns a page, and the numbers of each card in the order in which they are read.

    The page may have no other card, and a card no other number.
    """
    CHECKED.update(cards)

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            page, expected = test(**fixtures)
            shown = page.locator(".answer").evaluate_all(
                "all => all.map(card => [card.classList[1], card.innerText])"
            )
            assert sorted((key, NUMBER.findall(text)) for key, text in shown) == [
                (key, NUMBER.findall(" ".join(map(str, expected[key])))) for key in sorted(cards)
            ]

        return checked

    return decorate


def test_every_kind_of_card_is_checked():
    keys = set()
    for file in Path(reporting.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
        named = {ast.unparse(x.targets[0]): x.value for x in nodes if isinstance(x, ast.Assign)}
        for call in nodes:
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("Answer"):
                first = (
                    call.args[0].value if isinstance(call.args[0], ast.Starred) else call.args[0]
                )
                first = named.get(ast.unparse(first), first)
                keys.add(ast.literal_eval(first.elts[0] if isinstance(first, ast.Tuple) else first))
    assert keys == CHECKED


def longer(ratio):
    return f"{ratio:.1f}" if ratio >= 2 else percent(ratio - 1)


def machine_numbers(shown):
    means = pd.DataFrame(shown).pivot_table(
        "objective.mean", [x for x in shown[0] if x in (*LEVELS, "input")], "machine"
    )
    first, second, last = sorted(gmean(means))
    wins = percent((means.idxmin(axis=1) == "quick").mean())
    return [number(first), wins, len(means), longer(second / first), longer(last / first)]


def best_numbers(advice, slowest=()):
    pick, carried = advice["best"][0], advice["carry_over"]
    ties = [sum(each["tied"] for each in advice["best"])]
    limits = [
        x
        for own in pick["limits"]
        for x in (own["limit"], *(number(own[k], 4) for k in ("bound", "value")))
    ]
    costs = [
        text
        for own in filter(None, carried.values())
        for text in (own["machines"], *(percent(own[x]) for x in ("cost", "worst_cost") if own[x]))
    ]
    return [
        number(pick["metrics"]["time_s"]["value"]),
        *filter(None, ties),
        *slowest,
        *limits,
        *costs,
    ]


def needs_numbers(store):
    text = inline.harness("recommend", store).stdout
    return [text.partition("What the pick needs\n")[2].splitlines()[0]]


def effect_numbers(store, named):
    """`named` are the options in the card's headline."""
    answers = [said("recommend", store, "--target", x) for x in ("quick", "middling", "slow")]
    effects = pd.DataFrame([each for own in answers for each in own["effects"]])
    pairs = pd.DataFrame([x for own in answers for x in own["interactions"] if x["clear"]])
    share = effects.groupby("option")["share"].mean()[named].sum()
    ratio = effects.query("option == @named[0]")["ratio"].median()
    more = pairs.groupby(["first", "second"])["share"].sum().max() / 3
    varying = effects[
        (effects["depends_on"].map(len) > 0) & (~effects["clear"] | (effects["least"] < 0.95))
    ]
    widest = varying.loc[(varying["most"] - varying["least"]).idxmax()]
    ends = [percent(abs(widest[end] - 1)) for end in ("least", "most")]
    return [percent(share), 3, longer(ratio), *([percent(more)] if more >= 0.05 else []), *ends]


@checks("fastest_machine", "best_configuration", "needs", "options")
def test_the_cards_of_a_lab(tmp_path, reported, visit):
    store = make_store(tmp_path / "lab.db", "zip", planted(), ["size"])
    page = visit(reported(store, only="machines best needs effects"))
    shown = said("show", store, "--all")["benchmarks"][0]["configurations"]
    own = [each["objective.mean"] for each in shown if each["machine"] == "quick"]
    named = re.split(", | and ", page.locator(".options strong").inner_text())
    expected = {
        "fastest_machine": machine_numbers(shown),
        "best_configuration": best_numbers(said("recommend", store), [longer(max(own) / min(own))]),
        "needs": needs_numbers(store),
        "options": effect_numbers(store, named),
    }
    return page, expected


@checks("revisions", "fastest_machine", "best_configuration", "needs", "conditions")
def test_the_cards_of_revisions_and_inputs_under_a_limit(tmp_path, reported, visit):
    frame = planted(revision=["old", "new"], input=["text", "video"])
    defined = {"conditions": ["revision", "input"], "objective": Objective(where=[LIMIT])}
    store = make_store(tmp_path / "lab.db", "zip", frame, ["size"], **defined)
    page = visit(reported(store, only="revisions machines best needs conditions"))
    shown, advice = said("show", store, "--all")["benchmarks"][0], said("recommend", store)
    newest = [each for each in shown["configurations"] if each["revision"] == "new"]
    costs, inputs = (
        [each["overall_cost"] for each in advice["by_condition"]],
        len(advice["conditions"]),
    )
    verdict, *rest = inline.harness("compare", store).stdout.splitlines()
    revisions = len({each["revision"] for each in shown["configurations"]})
    expected = {
        "revisions": [verdict, *(line for line in rest if "more trial" in line), revisions, inputs],
        "fastest_machine": [*machine_numbers(newest), inputs],
        "best_configuration": [*best_numbers(advice), inputs],
        "needs": [*needs_numbers(store), inputs],
        "conditions": [percent(max(costs)), costs.count(0), len(costs)],
    }
    return page, expected


@checks("best_configuration", "trust", "next")
def test_the_cards_of_predictions(tmp_path, reported, visit):
    frame = planted().query(
        "machine == 'quick' and level != 'a' and (mode == 'lean' or flip == 'on')"
    )
    store = make_store(tmp_path / "lab.db", "zip", frame, ["size"], LEVELS)
    page = visit(reported(store, "--figures", tmp_path, only="best predictions next"))
    advice = said("recommend", store, "-n", 10)
    accuracy, own = advice["accuracy"], advice["best"][0]["metrics"]["time_s"]
    # No command hides measurements. The figure's file has each one.
    hidden = pd.read_csv(tmp_path / "zip-predicted.csv")
    inside = hidden["measured"].between(hidden["low"], hidden["high"]).mean()
    shown = said("show", store)["benchmarks"][0]["coverage"][0]
    ties = sum(each["tied"] for each in advice["best"])
    guess = [] if own["measured"] else [number(own[end]) for end in ("low", "high")]
    rough = [accuracy["figure"]] if guess and "rough" in str(advice["warnings"]) else []
    margin = [percent(own["high"] / own["value"] - 1)] if guess else []
    expected = {
        "best_configuration": [
            *(number(own["value"]), *guess, *filter(None, [ties])),
            *(longer(shown["slowest_s"] / own["value"]), *rough),
        ],
        "trust": [
            f"{accuracy['error']:.1%}",
            accuracy["figure"],
            *margin,
            len(hidden),
            percent(inside),
            "90%",
        ],
        "next": [NUMBER.search(accuracy["advice"])[0], accuracy["advice"].replace(str(store), "")],
    }
    return page, expected


@checks("search")
def test_the_card_of_a_search(tmp_path, reported, visit):
    benchmark = {
        "name": "work",
        "options": {"n": {"few": ["2"], "some": ["4"], "many": ["7"]}},
        "command": "echo score {n}",
        "metrics": {"score": {"regex": r"score (\d+)"}},
        "objective": {"maximize": "score"},
        "design": {"optimize": 3},
    }
    with Lab(tmp_path) as lab:
        lab.write(benchmark)
        search = harness.run(lab.inventory)[0].benchmarks["work"].search
    values = map(number, (search.value, search.baseline.value))
    expected = [f"{search.ratio:.1f}", search.configurations, search.trials, *values]
    return visit(reported(lab.store, only="search")), {"search": expected}


@checks("suite")
def test_the_card_of_a_suite(tmp_path, reported, visit):
    frame = planted(revision=["old", "new"], input=["text"]).query("machine == 'quick'")
    frame = frame.query("mode == 'lean' and flip == 'off'").rename(columns={"level": "name"})
    frame = frame[["machine", "name", "revision", "time_s"]]
    store = make_store(tmp_path / "lab.db", "zip", frame, conditions=["name", "revision"])
    rows = pd.DataFrame(said("compare", store)["rows"])
    tally = [(rows["verdict"] == each).sum() for each in ("worse", "better", "unclear")]
    expected = [len(rows), *filter(None, tally), percent(rows["ratio"].max() - 1)]
    return visit(reported(store, only="suite")), {"suite": expected}


@checks("lab")
def test_the_card_of_the_whole_lab(tmp_path, reported, visit):
    speeds, store = {"a": 2, "b": 3, "c": 5, "d": 7, "new": 1}, tmp_path / "lab.db"
    # On new, one benchmark is partly measured and two are predicted. Nothing links far.
    tried = {"p": [*speeds], "q": [*"abcd"], "r": [*"abcd"], "alone": ["far"]}
    for size, (name, machines) in enumerate(tried.items(), 1):
        times = [size * speeds.get(each, 1) for each in machines]
        make_store(store, name, pd.DataFrame({"machine": machines, "time_s": times}))
    rows = [(m, n, s * n) for m, s in speeds.items() for n in (1, 2) if (m, n) != ("new", 2)]
    make_store(store, "tuned", pd.DataFrame(rows, columns=["machine", "n", "time_s"]))

    shown = said("show", store)
    machines = [each["machine"] for each in shown["machines"]]
    whole = partly = predicted = 0
    for each in shown["benchmarks"]:
        sizes = {own["machine"]: own["configurations"] for own in each["coverage"]}
        whole += sum(size == max(sizes.values()) for size in sizes.values())
        partly += sum(size < max(sizes.values()) for size in sizes.values())
        for name in set(machines) - set(sizes):
            asked = "predict", store, "-b", each["benchmark"], "--target", name, "--json"
            predicted += '"other benchmarks"' in inline.harness(*asked, expect=None).stdout
    cases = len(shown["benchmarks"])
    expected = [whole, cases * len(machines), cases, len(machines), partly, predicted]
    return visit(reported(store, only="none")), {"lab": expected}


def test_the_ranking_names_a_machine_that_only_other_benchmarks_tell_of(tmp_path, reported, visit):
    for name, machines in {"p": "abc", "q": "ab"}.items():
        times = pd.DataFrame({"machine": [*machines], "time_s": [2, 3, 1][: len(machines)]})
        store = make_store(tmp_path / "lab.db", name, times)
    card = visit(reported(store, "-b", "q", only="machines")).locator(".fastest_machine")
    assert "This leaves out c, which never ran" in card.inner_text()
