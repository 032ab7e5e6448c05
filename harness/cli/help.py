"""Lists commands in `--help`, under headings and with their whole descriptions."""

import inspect
from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Measure": ("init", "check", "run", "status", "stop", "clean"),
    "Look at results": ("show", "report", "export", "import", "forget"),
    "Predict and choose": ("predict", "suggest", "recommend", "evaluate", "platform"),
    "Compare": ("time", "compare", "bisect", "history"),
}


class Listing(TyperGroup):
    def sections(self) -> dict[str, tuple[str, ...]]:
        return {"Commands": tuple(self.commands)}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in self.sections().items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return inspect.cleandoc(self.commands[name].help or "").partition("\n\n")[0]
