"""Arguments that several commands share."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from harness.cli.output import warn

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A store, or an inventory that names one.")
]
InventoryPath = Annotated[Path, typer.Argument(metavar="INVENTORY", help="The inventory file.")]
BenchmarkName = Annotated[
    str | None,
    typer.Option("--benchmark", "-b", help="The benchmark; needless when there is only one."),
]
BenchmarkNames = Annotated[
    list[str] | None, typer.Option("--benchmark", "-b", help="Only this benchmark. Repeatable.")
]
MachineNames = Annotated[
    list[str] | None, typer.Option("--machine", help="Only this machine. Repeatable.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of every random choice.")]
AcceptNewHostKeys = Annotated[
    bool,
    typer.Option("--accept-new-host-keys", help="Trust and record host keys not seen before."),
]


class Commands(TyperGroup):
    """Warns, for every command, of a flag that is given twice where only the last counts."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:  # which is set during shell completion
            _warn_of_repeated_flags(ctx, command, rest)
        return name, command, rest


def _warn_of_repeated_flags(parent: Any, command: Any, words: list[str]) -> None:
    # Mistakes are left for the real parse to report.
    context = command.context_class(command, parent, resilient_parsing=True)
    values, rest, given = command.make_parser(context).parse_args(list(words))
    for flag, count in Counter(given).items():
        if count > 1 and isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag):
            times = "twice" if count == 2 else f"{count} times"
            names, last = "/".join(sorted(flag.opts, key=len)), values[flag.name]
            warn(f"{names} is given {times}, and only the last counts: {last}")
    if rest and (inner := getattr(command, "commands", {}).get(rest[0])):
        _warn_of_repeated_flags(context, inner, rest[1:])
