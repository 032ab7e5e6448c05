import json
import shutil
from pathlib import Path

import pytest

from harness import load
from harness.analysis.results import benchmark_names
from tests.support.inline import harness
from tests.support.programs import require

EXAMPLE = Path(__file__).parents[2] / "inventories" / "platforms"


def test_the_example_is_run_trained_on_and_asked(tmp_path, gcc):
    require("cc")
    lab = shutil.copytree(EXAMPLE, tmp_path / "lab", ignore=shutil.ignore_patterns("*.db*"))
    program, inventory = lab / "program.yaml", lab / "lab.yaml"
    program.write_text(program.read_text().replace("[50, 100]", "[1]"))
    inventory.write_text(inventory.read_text().replace("~", str(tmp_path)) + "repeats: 1\n")
    harness("run", inventory)

    done = harness("platform", "train", "lab.db", "--permutations", 19, "-j", 1, "--json", cwd=lab)
    trained = json.loads(done.stdout)
    times = [load(inventory, name).table["time_s"] for name in benchmark_names(inventory)]
    best = sum(each.mean() for each in times) / sum(each.min() for each in times)
    assert (trained["programs"], trained["functions"]) == (8, 32)
    assert trained["best_speedup"] == pytest.approx(best)
    assert "warning" not in done.stderr

    answer = json.loads(harness("platform", "predict", "heat.c", "--json", cwd=lab).stdout)
    assert answer["votes"].keys() == {"inlining", "vectorising"}
    assert answer["votes"][answer["platform"]] > 0.5
    assert (answer["functions"], answer["source_only"]) == (3, False)
    for figure in ("accuracy", "baseline_accuracy", "p_value"):
        assert answer[figure] == trained[figure]
