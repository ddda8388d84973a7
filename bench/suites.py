"""The suites. Each fills one or more tables."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .race import OFF, STOCK, Contender, Track, compare, fastest, on_duckdb, on_postgres, on_stock
from .report import Table, geometric_mean, megabytes, milliseconds, progress, ratio
from .session import BenchError, DuckDB, Postgres, Settings, TimedOut, literal, walk
from .workload import Workload

STRATEGIES = ["auto", "broadcast", "shuffle", "isolate", "salt", "adaptive"]
STRATEGY_QUERIES = ["join/zipf_spill", "join/placeholder_left", "join/straggler"]
JOIN_FUNCTIONS = {"salt": "salted_join", "isolate": "isolated_join", "broadcast": "broadcast_join"}
SMALL_SIZES = [10_000, 100_000]
BLOCK_KB = 8


@dataclass
class Bench:
    """What the user asked for, and the tables so far."""

    track: Track
    workloads: list[Workload]
    rows: int
    only: re.Pattern[str]
    duckdb: str | None
    storage: Path
    server: str
    machine: str
    tables: list[Table] = field(default_factory=list)

    def table(self, suite: str, workload: Workload, header: list[str]) -> Table:
        title = workload.title if suite == "queries" else f"{suite.capitalize()}: {workload.title}"
        size = workload.rows if workload.is_sized else 0
        table = Table(suite, workload.name, size, self.server, title, header, self.machine)
        self.tables.append(table)
        return table

    def queries(self, workload: Workload) -> dict[str, str]:
        return {name: sql for name, sql in workload.queries().items() if self.only.search(name)}

    def each_query(self, workload: Workload) -> Iterator[tuple[Postgres, str, str]]:
        """The selected queries, each with the session to run it in and its name."""
        if selected := self.queries(workload):
            with workload.connect() as session:
                for name, sql in selected.items():
                    yield session, name, sql

    def resources(self, session: Postgres, sql: str, settings: Settings) -> dict[str, str]:
        """What EXPLAIN ANALYZE reports, as cells. Memory is that of the hungriest node."""
        limit = {"statement_timeout": str(math.ceil(self.track.timeout_ms))}
        try:
            root = session.plan(sql, {**settings, **limit}, analyze=True)
        except TimedOut:
            return {}
        nodes = list(walk(root))
        names = [node.get("Custom Plan Provider", "") for node in nodes]
        return {
            "Nodes": "J" * names.count("SkewJoin") + "A" * names.count("SkewAggregate") or "-",
            "Peak MB": megabytes(max(node.get("Peak Memory Usage", 0) for node in nodes)),
            "Temp MB": megabytes(root["Temp Written Blocks"] * BLOCK_KB),
            "Task ratio": ratio(max(node.get("Task Ratio", 0) for node in nodes)),
        }

    @contextmanager
    def connect_duckdb(self, workload: Workload, session: Postgres) -> Iterator[DuckDB | None]:
        if not self.duckdb:
            yield None
            return
        file = self.storage / f"{workload.database}.duckdb"
        if not file.exists():
            workload.copy_to_duckdb(session, self.duckdb, file)
        with closing(DuckDB(self.duckdb, file)) as duckdb:
            yield duckdb

    def duckdb_ms(self, duckdb: DuckDB | None, sql: str) -> float:
        if not duckdb:
            return math.nan
        contender = on_duckdb(duckdb, sql, self.track.scratch / "duckdb.csv")
        try:
            self.track.race([contender])
        except BenchError as error:
            progress(str(error))
            return math.nan
        return contender.ms

    def floor_ms(self, session: Postgres, sql: str, scans: dict[str, float]) -> float:
        """The time just to count the rows of every table that the query scans."""
        tables = [
            node["Relation Name"]
            for node in walk(session.plan(sql, OFF))
            if "Relation Name" in node
        ]
        settings = {"skewjoin.force": "on", "enable_indexonlyscan": "off"}
        for table in set(tables) - set(scans):
            quoted = session.execute(f"SELECT quote_ident({literal(table)});")
            scan = on_postgres(table, session, f"SELECT count(*) FROM {quoted}", settings)
            replace(self.track, budget_ms=0).race([scan])
            scans[table] = scan.ms
        return sum(scans[table] for table in tables)


def versus(name: str, label: str, base: Contender, ours: Contender) -> dict[str, str]:
    return {
        "Query": name,
        label: milliseconds(base.ms),
        "skewjoin ms": milliseconds(ours.ms),
        "Speed-up": ratio(base.ms / ours.ms),
    }


def against_stock(bench: Bench, session: Postgres, sql: str) -> tuple[Contender, Contender]:
    stock, ours = on_stock(session, sql), on_postgres("skewjoin", session, sql, {})
    bench.track.race([ours, *stock])
    return fastest(stock), ours


def queries(bench: Bench) -> None:
    """every query beside stock's best, DuckDB and the scan floor"""
    header = ["Query", "Stock ms", "Best", "skewjoin ms", "Speed-up"]
    header += ["DuckDB ms", "/ DuckDB"] if bench.duckdb else []
    header += ["Floor ms", "/ Floor", "Nodes", "Peak MB", "Temp MB", "Answer"]
    for workload in filter(bench.queries, bench.workloads):
        table = bench.table("queries", workload, header)
        scans: dict[str, float] = {}
        ratios: dict[str, list[float]] = {"Speed-up": [], "/ DuckDB": [], "/ Floor": []}
        with workload.connect() as session, bench.connect_duckdb(workload, session) as duckdb:
            for name, sql in bench.queries(workload).items():
                stock, ours = against_stock(bench, session, sql)
                cells = versus(name, "Stock ms", stock, ours)
                cells |= {"Best": stock.name, "Answer": compare(stock, ours)}
                duckdb_ms = bench.duckdb_ms(duckdb, workload.duckdb_queries()[name])
                floor_ms = bench.floor_ms(session, sql, scans) or math.nan
                cells |= {"DuckDB ms": milliseconds(duckdb_ms), "Floor ms": milliseconds(floor_ms)}
                values = stock.ms / ours.ms, ours.ms / duckdb_ms, ours.ms / floor_ms
                for column, value in zip(ratios, values):
                    ratios[column].append(value)
                    cells[column] = ratio(value)
                table.add(cells | bench.resources(session, sql, {}))
                table.speedups[name] = stock.ms / ours.ms, stock.ms / duckdb_ms
        means = {column: ratio(geometric_mean(values)) for column, values in ratios.items()}
        table.add({"Query": "Geometric mean"} | means)


def interfaces(bench: Bench) -> None:
    """the join functions, key_distribution and predict beside plain SQL"""
    workload = Workload.find("skew", bench.rows)
    header = ["Query", "Plain SQL ms", "skewjoin ms", "Speed-up", "Answer"]
    table = bench.table("interfaces", workload, header)

    def measure(name: str, plain: list[Contender], call: str, checked: bool = True) -> None:
        if bench.only.search(name):
            ours = on_postgres(name, session, call, {})
            bench.track.race([ours, *plain])
            answer = compare(fastest(plain), ours) if checked else "-"
            table.add(versus(name, "Plain SQL ms", fastest(plain), ours) | {"Answer": answer})

    with workload.connect() as session:
        join = workload.queries()["join/zipf_spill"]
        for strategy, function in JOIN_FUNCTIONS.items():
            plain = on_postgres(strategy, session, join, {"skewjoin.strategy": strategy})
            source = f"skewjoin.{function}(NULL::transactions, NULL::customers, 'customer_id')"
            measure(
                function, [plain], f"SELECT count(*), sum((l).txn_id # (r).region) FROM {source}"
            )
        for keys, key in ("few", "city_id"), ("millions of", "payee_id"):
            top = f"SELECT count(*) FROM transactions GROUP BY {key} ORDER BY 1 DESC LIMIT 10"
            call = f"SELECT rows FROM skewjoin.key_distribution('transactions', '{key}')"
            measure(f"key_distribution, {keys} keys", on_stock(session, top), call)
        groups = " UNION ALL ".join(
            f"SELECT max(n) FROM (SELECT count(*) AS n FROM {side} GROUP BY customer_id) g"
            for side in ("transactions", "customers")
        )
        call = f"SELECT output_rows FROM skewjoin.predict({literal(join)})"
        measure("predict", on_stock(session, groups), call, checked=False)


def strategies(bench: Bench) -> None:
    """time, memory, temporary bytes and balance under each strategy"""
    workload = Workload.find("skew", bench.rows)
    header = ["Query", "Strategy", "Time ms", "Peak MB", "Temp MB", "Task ratio", "Answer"]
    table = bench.table("strategies", workload, header)
    choices: dict[str, Settings] = {name: {"skewjoin.strategy": name} for name in STRATEGIES}
    choices["stock"] = STOCK["hash"]
    for session, name, sql in bench.each_query(workload):
        if name not in STRATEGY_QUERIES and not bench.only.pattern:
            continue
        runs = [on_postgres(choice, session, sql, choices[choice]) for choice in choices]
        bench.track.race(runs)
        for run in runs:
            cells = {"Query": name, "Strategy": run.name, "Time ms": milliseconds(run.ms)}
            if not run.timed_out:
                cells |= bench.resources(session, sql, choices[run.name])
            table.add(cells | {"Answer": compare(runs[-1], run)})


def sweep(bench: Bench) -> None:
    """one join from uniform keys to a single key, with equal input and output sizes"""
    workload = Workload.find("sweep", bench.rows)
    header = ["Query", "Stock 256MB ms", "skewjoin ms", "Speed-up", "/ Uniform"]
    table = bench.table("sweep", workload, header + ["Peak MB", "Temp MB", "Task ratio", "Answer"])
    if not (points := bench.queries(workload)):
        return
    with workload.connect() as session:
        # One race for all points, since they are compared with each other.
        runs = [on_postgres(name, session, sql, {}) for name, sql in points.items()]
        stocks = [on_postgres(name, session, sql, STOCK["256MB"]) for name, sql in points.items()]
        bench.track.race(runs + stocks)
        uniform_ms = runs[0].ms if "uniform" in points else math.nan
        for ours, stock in zip(runs, stocks):
            cells = versus(ours.name, "Stock 256MB ms", stock, ours)
            cells |= {"/ Uniform": ratio(ours.ms / uniform_ms), "Answer": compare(stock, ours)}
            table.add(cells | bench.resources(session, points[ours.name], {}))


def scaling(bench: Bench) -> None:
    """one process beside the leader and one worker"""
    workload = Workload.find("skew", bench.rows)
    header = ["Query", "One process ms", "Two processes ms", "Speed-up", "Answer"]
    table = bench.table("scaling", workload, header)
    for session, name, sql in bench.each_query(workload):
        one, two = (
            on_postgres(workers, session, sql, {"max_parallel_workers_per_gather": workers})
            for workers in "01"
        )
        bench.track.race([one, two])
        cells = versus(name, "One process ms", one, two) | {"Answer": compare(one, two)}
        table.add(cells | {"Two processes ms": milliseconds(two.ms)})


def growth(bench: Bench) -> None:
    """time per row and memory at a tenth of the size and at the full size"""
    header = ["Query", "Rows", "Time ms", "ns per row", "/ Smaller", "Peak MB", "Temp MB"]
    table = bench.table("growth", Workload.find("skew", bench.rows), header)
    smaller: dict[str, float] = {}
    for rows in bench.rows // 10, bench.rows:
        for session, name, sql in bench.each_query(Workload.find("skew", rows)):
            ours = on_postgres(name, session, sql, {})
            bench.track.race([ours])
            ns = ours.ms * 1e6 / rows
            cells = {"Query": name, "Rows": f"{rows:,}", "Time ms": milliseconds(ours.ms)}
            cells |= {
                "ns per row": f"{ns:.1f}",
                "/ Smaller": ratio(ns / smaller.get(name, math.nan)),
            }
            table.add(cells | bench.resources(session, sql, {}))
            smaller[name] = ns


def small(bench: Bench) -> None:
    """lookups, tiny joins and small tables beside skewjoin.enabled = off"""
    workloads = [Workload.find("lookups", 0)]
    for chosen in bench.workloads:
        workloads += [replace(chosen, rows=n) for n in SMALL_SIZES] if chosen.is_sized else [chosen]
    header = ["Query", "Off ms", "skewjoin ms", "Speed-up", "Nodes", "Answer"]
    for workload in workloads:
        table = bench.table("small", workload, header)
        for session, name, sql in bench.each_query(workload):
            # Both set the same setting, so that only its value differs.
            off, ours = (
                on_postgres(state, session, sql, {"skewjoin.enabled": state})
                for state in ("off", "on")
            )
            bench.track.race([off, ours])
            cells = versus(name, "Off ms", off, ours) | {"Answer": compare(off, ours)}
            table.add(cells | bench.resources(session, sql, {}))


SUITES: dict[str, Callable[[Bench], None]] = {
    suite.__name__: suite
    for suite in (queries, interfaces, strategies, sweep, scaling, growth, small)
}
