"""Every number on a card is one that a command gives."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

import harness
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


def assert_cards(page, expected):
    """`expected` has the numbers of each card, in the order in which they are read."""
    found = {}
    for card in page.locator(".answer").all():
        found[card.get_attribute("class").split()[-1]] = NUMBER.findall(card.inner_text())
    assert found == {key: NUMBER.findall(" ".join(map(str, own))) for key, own in expected.items()}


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
        for text in (own["machines"], *(percent(own[x]) for x in ("worst_cost", "cost") if own[x]))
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
    assert_cards(page, expected)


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
    assert_cards(page, expected)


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
    assert_cards(page, expected)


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
    assert_cards(visit(reported(lab.store, only="search")), {"search": expected})


def test_the_card_of_a_suite(tmp_path, reported, visit):
    frame = planted(revision=["old", "new"], input=["text"]).query("machine == 'quick'")
    frame = frame.query("mode == 'lean' and flip == 'off'").rename(columns={"level": "name"})
    frame = frame[["machine", "name", "revision", "time_s"]]
    store = make_store(tmp_path / "lab.db", "zip", frame, conditions=["name", "revision"])
    rows = pd.DataFrame(said("compare", store)["rows"])
    tally = [(rows["verdict"] == each).sum() for each in ("worse", "better", "unclear")]
    expected = [len(rows), *filter(None, tally), percent(rows["ratio"].max() - 1)]
    assert_cards(visit(reported(store, only="suite")), {"suite": expected})
