"""Runs the benchmark on a throw-away server. `make bench` calls this under scripts/sandbox."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from .publish import CHART, render
from .race import Track
from .report import RESULTS, progress
from .session import BenchError, Postgres
from .suites import SUITES, Bench
from .workload import Workload

MIN_ROWS = 10_000
MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20

# None of these is a setting of the join. They keep the tables cached and the server quiet.
SERVER_SETTINGS = [
    f"shared_buffers={min(4096, MEMORY_MB // 4)}MB",
    "jit=off",
    "autovacuum=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "max_wal_size=8GB",
    "checkpoint_timeout=1d",
    "maintenance_work_mem=512MB",
    "client_min_messages=warning",
    "timezone=UTC",
]


def row_count(text: str) -> int:
    match = re.fullmatch(r"(\d+)([km]?)", re.sub(r"[\s,_]", "", text.lower()))
    rows = int(match[1]) * {"": 1, "k": 1000, "m": 1_000_000}[match[2]] if match else 0
    if rows < MIN_ROWS:
        raise argparse.ArgumentTypeError(f'"{text}" is not a size of 10k or more, such as 1M')
    return rows


def seconds_as_ms(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d*)?|\.\d+", text) or float(text) == 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a positive number of seconds')
    return float(text) * 1000


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f'"{text}" is not a regular expression: {error}')


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="suites:\n" + "\n".join(f"  {n:12}{suite.__doc__}" for n, suite in SUITES.items()),
    )
    add = parser.add_argument
    add("--suites", nargs="+", choices=[*SUITES, "all"], default=["queries"], metavar="SUITE")
    add("--workloads", nargs="+", default=["skew", "app"], help="built-in ones or any folder")
    add("--rows", type=row_count, default="10M", help="size of the largest tables (10M)")
    add("--only", type=pattern, default="", help="a regular expression for query names")
    add("--keep", type=Path, help="a folder in which loaded data stays for the next run")
    add("--timeout", type=seconds_as_ms, default="60", help="seconds for one run (60)")
    add("--budget", type=seconds_as_ms, default="0.5", help="seconds of repeats (0.5)")
    add("--duckdb", default="duckdb", help='the DuckDB program, or "none"')
    add("--settings", nargs="+", default=[], metavar="NAME=VALUE", help="for the whole server")
    return parser.parse_args()


def describe_machine(settings: list[str]) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    processor = model[1] if model else platform.machine()
    hardware = f"{os.cpu_count()} cores of {processor} with {MEMORY_MB / 1024:.0f} GB of memory"
    return ", ".join([hardware, *settings])


def output_of(*command: str) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if result.returncode:
        raise BenchError(f"{command[0]} failed")
    return result.stdout.strip()


def start_server(storage: Path, settings: list[str]) -> str:
    """Starts the server that later connections reach, and returns its version."""
    major = re.findall(r"\d+", output_of("postgres", "--version"))[0]
    data = str(storage / f"pg{major}")
    os.environ["PGHOST"] = output_of("scripts/cluster", "open", data, *SERVER_SETTINGS, *settings)
    with closing(Postgres("postgres")) as session:
        return session.execute("SHOW server_version;").split()[0]


def run(options: argparse.Namespace) -> None:
    workloads = [Workload.find(name, options.rows) for name in options.workloads]
    duckdb = shutil.which(options.duckdb)
    if not duckdb and options.duckdb not in ("duckdb", "none"):
        raise BenchError(f'there is no DuckDB at "{options.duckdb}"')
    sandbox = Path(os.environ["SANDBOX"])
    storage = (options.keep or sandbox / "storage").resolve()
    storage.mkdir(parents=True, exist_ok=True)
    track = Track(Path(tempfile.mkdtemp(dir=sandbox)), options.timeout, options.budget)
    server = start_server(storage, options.settings)
    machine = describe_machine(options.settings)
    bench = Bench(track, workloads, options.rows, options.only, duckdb, storage, server, machine)
    for name in SUITES if "all" in options.suites else options.suites:
        SUITES[name](bench)
        # A filtered table would replace a whole one.
        for table in [] if options.only.pattern else bench.tables:
            table.save()
    rows = [row for table in bench.tables for row in table.rows]
    if not rows:
        raise BenchError(f'no query\'s name matches "{options.only.pattern}"')
    if not options.only.pattern:
        (RESULTS / "results.md").write_text(render(RESULTS), "utf-8")
        progress(f"Every table so far is in {RESULTS}/results.md, the chart in {RESULTS}/{CHART}")
    if any("DIFFERENT" in row for row in rows):
        raise BenchError("an answer differs from stock's")


if __name__ == "__main__":
    try:
        run(parse_options())
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
