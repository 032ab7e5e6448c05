"""Every command reads a made-up lab alike, with noise, outliers, failures, limits and inputs."""

import itertools
import json
from unittest import mock

import numpy as np
import pytest
import yaml
from scipy.stats import gmean

from harness.reporting import build
from tests.support.inline import harness

LEVELS = {"a": ["0", "1", "2"], "b": ["x", "y", "z"]}
# Each trial prints the next line of its configuration's file, or fails if that says so.
SCRIPT = """\
echo >> "$1.seen"
line=$(sed -n "$(wc -l < "$1.seen")p" "$1")
test "$line" != fails && echo "$line"
"""


def planted_lab(folder, seed):
    """Returns its inputs, and the choices that fail too often or break the limit."""
    rng = np.random.default_rng(seed)
    inputs = ["small", "large"][: 1 + seed % 2]
    choices, sign = list(itertools.product(*LEVELS.values())), -1 if seed % 3 == 2 else 1
    costs = dict(zip(choices, np.exp(sign * rng.exponential(0.15, len(choices))), strict=True))
    # The two that look best are the ones that must not win.
    flaky, bulky = sorted(choices, key=lambda choice: sign * costs[choice])[:2]
    for (choice, cost), name in itertools.product(costs.items(), inputs):
        values = 1000 * (1 + inputs.index(name)) * cost * rng.lognormal(0, 0.01 + 0.01 * seed, 200)
        values[rng.random(200) < 0.06] *= 3**sign
        lines = [f"cost {value:.3f} size {9 if choice == bulky else 1}" for value in values]
        if choice == flaky:
            lines[1::2] = ["fails"] * 100
        (folder / "-".join([*choice, name])).write_text("\n".join(lines) + "\n")
        (folder / name).write_text(name)
    (folder / "next.sh").write_text(SCRIPT)
    benchmark = {
        "name": "toy",
        "files": ["next.sh"],
        "options": LEVELS,
        "inputs": {name: name for name in inputs},
        "shell": True,
        "command": f'sh next.sh "{folder}/"{{a}}-{{b}}-"$(cat input)"',
        "metrics": {name: {"regex": rf"{name} ([\d.]+)"} for name in ("cost", "size")},
        "objective": {"minimize" if sign > 0 else "maximize": "cost", "where": ["size < 5"]},
        "design": {"optimize": len(choices)},
    }
    machine = {"name": "m", "local": True, "workdir": str(folder / "work")}
    inventory = {"machines": [machine], "benchmarks": [benchmark]}
    (folder / "lab.yaml").write_text(yaml.safe_dump(inventory))
    return inputs, {flaky, bulky}


def choice_of(row):
    return tuple(row[name] for name in LEVELS)


@pytest.mark.parametrize("seed", range(6))
def test_all_commands_agree_on_values_and_on_the_winner(tmp_path, seed):
    inputs, barred = planted_lab(tmp_path, seed)

    def ask(command, *flags):
        return json.loads(harness(command, tmp_path / "lab.yaml", *flags, "--json").stdout)

    harness("run", tmp_path / "lab.yaml", expect=None)
    search = ask("status")[0]["benchmarks"]["toy"]["search"]
    winner = choice_of(search["levels"])
    assert winner not in barred

    shown = ask("show")["benchmarks"][0]["configurations"]
    values = {(*choice_of(row), row["input"]): row["objective.mean"] for row in shown}
    values = {key: value for key, value in values.items() if value is not None}
    assert search["value"] == pytest.approx(gmean([values[*winner, name] for name in inputs]))

    advice = ask("recommend", "-n", 9)
    assert choice_of(advice["best"][0]["levels"]) == winner
    assert advice["needs"] == search["needs"]
    for pick in advice["best"]:
        own = [values[*choice_of(pick["levels"]), name] for name in inputs]
        assert pick["metrics"]["cost"]["value"] == pytest.approx(gmean(own))

    predicted = ask("predict", "--target", "m")
    for row in predicted:
        if (key := (*choice_of(row), row["input"])) in values:
            assert row["predicted"] == row["measured"] == pytest.approx(values[key])

    ranked = ask("predict", "--target", "m", "--top", 99)
    for pick in advice["by_condition"]:
        name = pick["conditions"]["input"]
        firsts = [next(row for row in rows if row["input"] == name) for rows in (shown, ranked)]
        assert {choice_of(row) for row in firsts} == {choice_of(pick["levels"])}
        assert len(inputs) > 1 or choice_of(pick["levels"]) == winner

    for rival in advice["best"][1:4]:
        sides = {"--base": winner, "--new": choice_of(rival["levels"])}
        flags = [
            f"{flag}={name}={level}"
            for flag, choice in sides.items()
            for name, level in zip(LEVELS, choice, strict=True)
        ]
        comparison = ask("compare", *flags)
        assert comparison["verdict"] != "better"
        for row in comparison["rows"]:
            expected = [values[*choice, row["levels"]["input"]] for choice in sides.values()]
            assert [row["base_mean"], row["new_mean"]] == pytest.approx(expected)

    sections = [each for each in build.SECTIONS if each[0] in ("search", "best")]
    with mock.patch.object(build, "SECTIONS", sections):
        cards = ask("report", "-o", tmp_path / "report.html")["benchmarks"]["toy"]
    assert choice_of(cards["best_configuration"]["levels"]) == winner
    assert cards["best_configuration"]["cost"] == pytest.approx(search["value"])
    assert cards["search"]["value"] == pytest.approx(search["value"])
