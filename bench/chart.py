"""Draws the speed-up of every query as an SVG chart, with one panel per workload."""

import math
from html import escape

from .report import Table, geometric_mean, is_measured

SERVER_COLOURS = ["#1f6fb2", "#e08a1e", "#3a9a5b", "#9358b0"]
TICKS = [0.5, 1, 2, 4, 8, 16, 32, 64, 128]
LABEL_WIDTH = 255
PLOT_WIDTH = 250
PANEL_WIDTH = LABEL_WIDTH + PLOT_WIDTH + 55
ROW_HEIGHT = 24
TOP = 62


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
    )


def duckdb_mark(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.6" fill="#222"/>'


def position(speedup: float) -> float:
    """A logarithmic scale, which stops at the first and last tick."""
    share = math.log(speedup / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return LABEL_WIDTH + PLOT_WIDTH * min(max(share, 0), 1)


def panel(tables: list[Table], colours: dict[str, str]) -> tuple[list[str], int]:
    """The shapes for one workload, which has a table per server, and their height."""
    names = list(tables[0].speedups)
    bottom = 28 + ROW_HEIGHT * len(names)
    means = ", ".join(
        f"{geometric_mean(ours for ours, _ in table.speedups.values()):.1f}x on {table.server}"
        for table in tables
    )
    shapes = [text(12, 12, f"{tables[0].title}: geometric mean {means}", 'font-weight="bold"')]
    for tick in TICKS:
        shapes.append(box(position(tick), 24, 1, bottom - 24, "#555" if tick == 1 else "#e2e2e2"))
        shapes.append(text(position(tick), bottom + 14, f"{tick}x", 'text-anchor="middle"'))
    thickness = (ROW_HEIGHT - 4) / len(tables)
    for row, name in enumerate(names):
        top = 28 + row * ROW_HEIGHT
        shapes.append(text(LABEL_WIDTH - 8, top + 14, name, 'text-anchor="end"'))
        for lane, table in enumerate(tables):
            ours, duckdb = table.speedups.get(name, (math.nan, math.nan))
            y, colour = top + lane * thickness, colours[table.server]
            if is_measured(ours):
                left, right = sorted((position(1), position(ours)))
                shapes.append(box(left, y, right - left, thickness - 1, colour))
                label = f'font-size="10" text-anchor="end" fill="{colour}"'
                shapes.append(text(PANEL_WIDTH - 12, y + thickness / 2 + 3, f"{ours:.1f}x", label))
            if is_measured(duckdb):
                shapes.append(duckdb_mark(position(duckdb), y + (thickness - 1) / 2))
    return shapes, bottom + 40


def legend(colours: dict[str, str]) -> list[str]:
    title = "Speed-up over stock PostgreSQL's best configuration"
    shapes = [text(12, 22, title, 'font-size="15" font-weight="bold"')]
    x = 12
    for server, colour in colours.items():
        shapes += [box(x, 34, 14, 10, colour), text(x + 19, 43, f"skewjoin on {server}")]
        x += 140
    return [*shapes, duckdb_mark(x + 7, 39), text(x + 19, 43, "DuckDB, on its own copy")]


def draw(tables: list[Table]) -> str:
    """Draws each workload at the largest size that was measured."""
    tables = [table for table in tables if table.speedups]
    colours = dict(zip(sorted({table.server for table in tables}), SERVER_COLOURS * len(tables)))
    workloads = list(dict.fromkeys(table.workload for table in tables))
    heights = [TOP] * min(2, max(len(workloads), 1))
    shapes = legend(colours)
    for workload in workloads:
        own = [table for table in tables if table.workload == workload]
        size = max(table.size for table in own)
        content, height = panel([table for table in own if table.size == size], colours)
        column = heights.index(min(heights))
        shapes.append(f'<g transform="translate({column * PANEL_WIDTH} {heights[column]})">')
        shapes += [*content, "</g>"]
        heights[column] += height
    width, height = PANEL_WIDTH * len(heights), max(heights)
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" fill="#222">'
    )
    return "\n".join([start, box(0, 0, width, height, "#fff"), *shapes, "</svg>\n"])
