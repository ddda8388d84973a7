"""Times several ways of running a query in turn, and compares their answers."""

import math
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from .session import DuckDB, Postgres, Settings, TimedOut, literal

OFF = {"skewjoin.enabled": "off"}
ONE_WORKER = OFF | {"enable_mergejoin": "off", "max_parallel_workers_per_gather": "1"}

# The likeliest winner comes first, so that it cuts the others short.
STOCK = {"256MB": ONE_WORKER | {"work_mem": "256MB"}, "hash": ONE_WORKER, "default": OFF}

SLOW_MS = 1000  # a query this slow need not run again
MIN_RUNS = 4  # for any other
MIN_CUTOFF_MS = 50  # below this, one run says too little to drop a configuration
FLOAT_TOLERANCE = 1e-9


@dataclass
class Contender:
    name: str
    run: Callable[[Path, float], float]  # (where the rows go, time limit) -> milliseconds
    only_best_counts: bool = False  # of those so marked, the slower ones may be cut off
    times: list[float] = field(default_factory=list)
    answer: Path = Path(os.devnull)
    timed_out: bool = False

    @property
    def ms(self) -> float:
        """The median, without the first run where there are enough others."""
        if self.timed_out:
            return math.inf
        return statistics.median(self.times[1:] if len(self.times) > 2 else self.times)

    def wants_more(self, budget_ms: float) -> bool:
        if self.timed_out:
            return False
        if len(self.times) < MIN_RUNS and min(self.times) < SLOW_MS:
            return True
        return sum(self.times) < budget_ms


def on_postgres(name: str, session: Postgres, query: str, settings: Settings) -> Contender:
    def run(output: Path, limit_ms: float) -> float:
        session.configure({**settings, "statement_timeout": str(math.ceil(limit_ms))})
        return session.copy_out(query, output)

    return Contender(name, run)


def on_stock(session: Postgres, query: str) -> list[Contender]:
    return [
        replace(on_postgres(name, session, query, settings), only_best_counts=True)
        for name, settings in STOCK.items()
    ]


def on_duckdb(session: DuckDB, query: str, output: Path) -> Contender:
    """DuckDB replaces its output file, so it always gets one of its own."""

    def run(_output: Path, _limit_ms: float) -> float:
        started = time.perf_counter()
        session.execute(f"COPY ({query}\n) TO {literal(output)} (FORMAT csv, HEADER false);")
        return (time.perf_counter() - started) * 1000

    return Contender("DuckDB", run)


def fastest(contenders: list[Contender]) -> Contender:
    return min(contenders, key=lambda contender: contender.ms)


@dataclass(frozen=True)
class Track:
    scratch: Path
    timeout_ms: float
    budget_ms: float

    def attempt(self, contender: Contender, output: Path, limit_ms: float) -> None:
        try:
            contender.times.append(contender.run(output, limit_ms))
        except TimedOut:
            contender.timed_out = True

    def race(self, contenders: list[Contender]) -> None:
        """Runs each once, keeping its answer, then in rounds until each has used its budget."""
        cutoff_ms = self.timeout_ms
        for lane, contender in enumerate(contenders):
            contender.answer = self.scratch / f"answer{lane}"
            limit_ms = cutoff_ms if contender.only_best_counts else self.timeout_ms
            self.attempt(contender, contender.answer, limit_ms)
            if contender.only_best_counts:
                cutoff_ms = min(cutoff_ms, max(contender.ms * 1.05, MIN_CUTOFF_MS))
        running = list(contenders)
        while running := [each for each in running if each.wants_more(self.budget_ms)]:
            for contender in running:
                self.attempt(contender, Path(os.devnull), self.timeout_ms)
            running.reverse()  # so that nobody always follows the same rival


def same_field(a: bytes, b: bytes) -> bool:
    """Floats may differ by rounding. Only values of over 12 digits with a point can be such."""
    if a == b:
        return True
    if not any(b"." in value and len(value) > 12 for value in (a, b)):
        return False
    try:
        return math.isclose(float(a), float(b), rel_tol=FLOAT_TOLERANCE)
    except ValueError:
        return False


def same_row(a: bytes, b: bytes) -> bool:
    left, right = a.split(b"\t"), b.split(b"\t")
    return len(left) == len(right) and all(map(same_field, left, right))


def digest(answer: Path) -> int:
    with answer.open("rb") as lines:
        return sum(map(hash, lines))


def compare(a: Contender, b: Contender) -> str:
    """Compares two answers as multisets of rows."""
    if a.timed_out or b.timed_out:
        return "unchecked"
    if digest(a.answer) == digest(b.answer):
        return "same"
    rows_a, rows_b = (Counter(each.answer.read_bytes().splitlines()) for each in (a, b))
    only_a, only_b = sorted((rows_a - rows_b).elements()), sorted((rows_b - rows_a).elements())
    if len(only_a) == len(only_b) and all(map(same_row, only_a, only_b)):
        return "rounding"
    return "DIFFERENT"
