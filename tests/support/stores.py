"""Stores with made-up trials."""

import json
import secrets
from collections import Counter

from harness.benchmark.columns import RESERVED, SPECS
from harness.store import rows
from harness.store.database import Store
from harness.store.definitions import IMPORTED, Definition, write_definition


def make_store(path, name, frame, metrics=(), space=None, **defined):
    """Store a DataFrame with `machine`, options and `time_s`.

    The space is the configurations seen, unless `space` gives each option's levels.
    `defined` has other fields of the benchmark's definition.
    """
    options = [c for c in frame if c not in RESERVED and c not in metrics and "." not in c]
    levels = space or {option: frame[option].astype(str).unique() for option in options}
    levels = {option: [str(level) for level in levels[option]] for option in options}
    digest = "made-up" if space else IMPORTED
    repeats, trials = Counter(), []
    with Store(path, create=True) as store, store.transaction():
        write_definition(store, Definition(name, digest, levels, list(metrics), **defined))
        origin = rows.origin_id(store, secrets.token_hex())
        for position, row in enumerate(frame.to_dict("records")):
            machine = str(row["machine"])
            context = rows.context_id(
                store,
                f"{origin}/{machine}",
                benchmark=name,
                machine=machine,
                specs={spec: row[spec] for spec in SPECS if spec in row},
                provenance={},
            )
            named = {option: str(row[option]) for option in options}
            configuration = rows.configuration_id(store, name, "", named, digest)
            repeats[context, configuration] += 1
            trials.append(
                rows.Trial(
                    *(origin, position, context, configuration, repeats[context, configuration]),
                    status=row.get("status", "ok"),
                    time_s=row["time_s"],
                    metrics=json.dumps({m: row[m] for m in metrics if row[m] == row[m]}),
                    error=row.get("trial.error"),
                    disturbance=row.get("trial.disturbance"),
                    step=row.get("trial.step"),
                    warning=row.get("trial.warning"),
                    is_cut_short=row.get("trial.cut_short"),
                )
            )
        rows.add_trials(store, trials)
    return path
