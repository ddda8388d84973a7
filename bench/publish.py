"""Renders the saved tables. Run as a program, it puts them into the manual."""

import sys
from pathlib import Path

from . import chart
from .report import RESULTS, saved_tables
from .suites import SUITES

PAGE = Path("docs/benchmarks.md")
CHART = "benchmarks.svg"
MARKER = "<!-- make bench-docs replaces everything below this line. -->"


def render(folder: Path) -> str:
    """Draws the chart into folder, and returns the tables as Markdown."""
    tables = saved_tables()
    order = list(SUITES)
    tables.sort(
        key=lambda t: (order.index(t.suite), -t.size, t.workload != "skew", t.workload, t.server)
    )
    (folder / CHART).write_text(chart.draw(tables), "utf-8")
    machines = "; ".join(sorted({table.machine for table in tables}))
    return "\n\n".join([f"Measured on {machines}.", *(table.markdown() for table in tables)]) + "\n"


if __name__ == "__main__":
    if not saved_tables():
        sys.exit(f"bench: {RESULTS} holds no results: run make bench first")
    prose = PAGE.read_text("utf-8").partition(MARKER)[0]
    PAGE.write_text(f"{prose}{MARKER}\n\n{render(PAGE.parent)}", "utf-8")
