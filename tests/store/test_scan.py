import pandas as pd

from harness import load
from tests.support.stores import make_store


def test_a_field_that_only_a_late_trial_has_is_read(tmp_path):
    frame = pd.DataFrame({"machine": "a", "time_s": range(1, 1301)})
    frame["trial.warning"] = ["late" if row == 777 else None for row in frame.index]
    trials = load(make_store(tmp_path / "lab.db", "work", frame)).trials
    assert list(trials["time_s"]) == list(frame["time_s"])
    assert trials["trial.warning"].dropna().to_dict() == {777: "late"}
