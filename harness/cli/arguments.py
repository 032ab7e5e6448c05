"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
