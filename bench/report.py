"""Result tables: printed row by row as they are measured, and saved for the manual."""

import json
import math
import re
import statistics
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

RESULTS = Path("build/bench")
NAME_WIDTH = 40
CELL_WIDTH = 9


def progress(message: str) -> None:
    print(f"-- {message}", file=sys.stderr, flush=True)


def milliseconds(ms: float) -> str:
    if math.isnan(ms):
        return "-"
    if math.isinf(ms):
        return "timeout"
    return f"{ms:.0f}" if ms >= 100 else f"{ms:.1f}" if ms >= 1 else f"{ms:.3f}"


def is_measured(value: float) -> bool:
    return math.isfinite(value) and value > 0


def ratio(value: float) -> str:
    if not is_measured(value):
        return "-"
    return f"{value:.2f}x" if value < 10 else f"{value:.1f}x"


def megabytes(kilobytes: float) -> str:
    return f"{kilobytes / 1024:.1f}"


def geometric_mean(values: Iterable[float]) -> float:
    measured = list(filter(is_measured, values))
    return statistics.geometric_mean(measured) if measured else math.nan


@dataclass
class Table:
    suite: str
    workload: str
    size: int
    server: str
    title: str
    header: list[str]
    machine: str
    rows: list[list[str]] = field(default_factory=list)
    # For the chart. Per query, how many times faster than stock skewjoin and DuckDB were.
    speedups: dict[str, tuple[float, float]] = field(default_factory=dict)

    def line(self, cells: list[str]) -> str:
        widths = [max(len(name), CELL_WIDTH) for name in self.header[1:]]
        padded = [cells[0].ljust(NAME_WIDTH), *map(str.rjust, cells[1:], widths)]
        return f"| {' | '.join(padded)} |"

    def heading(self) -> str:
        rule = ["-" * NAME_WIDTH]
        rule += [":".rjust(max(len(name), CELL_WIDTH), "-") for name in self.header[1:]]
        title = f"### {self.title} (PostgreSQL {self.server})"
        return f"{title}\n\n{self.line(self.header)}\n{self.line(rule)}"

    def add(self, cells: dict[str, str]) -> None:
        """Adds a row from its cells by column name."""
        if not self.rows:
            print(f"\n{self.heading()}")
        self.rows.append([cells.get(name, "") for name in self.header])
        print(self.line(self.rows[-1]), flush=True)

    def markdown(self) -> str:
        return "\n".join([self.heading(), *map(self.line, self.rows)])

    def save(self) -> None:
        name = re.sub(r"\W+", "-", f"{self.server.split('.')[0]} {self.title}").lower()
        RESULTS.mkdir(parents=True, exist_ok=True)
        (RESULTS / f"{name}.json").write_text(json.dumps(asdict(self)), "utf-8")


def saved_tables() -> list[Table]:
    return [Table(**json.loads(file.read_text("utf-8"))) for file in RESULTS.glob("*.json")]
