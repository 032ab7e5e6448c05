"""The commands that a comparison suggests, which depend on where its trials came from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.compare.question import CompareRequest, known_levels
from harness.analysis.compare.threshold import threshold_of
from harness.analysis.compare.wording import share
from harness.analysis.question import setting_texts
from harness.analysis.results import Results
from harness.config.locate import Data, is_inventory, label, store_path
from harness.errors import InputError
from harness.text import command


@dataclass(frozen=True)
class Remedies:
    """Each is the subject of a clause, such as "... adds them"."""

    measure: str = ""
    """What adds interleaved trials. Empty if nothing does, as for imported data."""
    show: str = "`harness show`"


def remedies_for(
    data: Data,
    results: Results,
    asked: CompareRequest,
    budget: int | None = None,
    command_name: str = "compare",
    since: str | None = None,
) -> Remedies:
    is_mapping = isinstance(data, Mapping)
    show = command("show", store_path(data) if is_mapping else data, "-b", results.benchmark)
    if results.is_imported:
        measure = ""
    elif is_mapping:
        measure = "measure=True" + (f" with budget={budget}" if budget else "")
    elif inventory := inventory_of(data):
        flags = [
            *_flags(asked, known_levels(results)),
            *(["--since", since] if since else []),
            "--measure",
            *(["--budget", budget] if budget else []),
        ]
        measure = f"`{command(command_name, inventory, '-b', results.benchmark, *flags)}`"
    elif results.options == ["command"]:
        measure = f"timing the same commands again, into {label(data)},"
    else:
        measure = f"--measure, with the inventory in place of {label(data)},"
    return Remedies(measure, f"`{show}`")


def inventory_of(data: Data) -> Data | None:
    """The data itself, or the inventory beside a store that names it."""
    if is_inventory(data):
        return data
    store = Path(label(data))
    for path in map(store.with_suffix, (".yaml", ".yml")):
        with suppress(InputError):
            if path.is_file() and store_path(path).resolve() == store.resolve():
                return path
    return None


def _flags(asked: CompareRequest, known: Mapping[str, list[str]]) -> list[str]:
    levels = {"--base": asked.base, "--new": asked.new, "--set": asked.settings}
    flags = [
        word
        for flag in levels
        for text in setting_texts(levels[flag], known)
        for word in (flag, text)
    ]
    if asked.metric:
        flags += ["--metric", asked.metric]
    if asked.maximize is not None:
        flags.append("--maximize" if asked.maximize else "--minimize")
    if (threshold := threshold_of(asked.threshold)) != CompareRequest().threshold:
        flags += ["--threshold", share(threshold)]
    flags += ["--fail-if-worse"] if asked.is_gate else []
    return flags + (["--allow-missing"] if asked.allows_missing else [])
