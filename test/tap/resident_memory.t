#!/usr/bin/env python3
"""Joins over one huge key on each side stay within the memory limit as the kernel counts it.

ROWS in the environment is the number of 240-byte rows on each side's key.
"""

import contextlib
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from support import Session, Tap, server

ROWS = int(os.environ.get("ROWS", "200000"))
PARTICIPANTS = 3
BACKEND_KB = 8192  # what a process needs without any join
LIMIT_KB = 8192  # the default work_mem x hash_mem_multiplier

# A few rows of each table carry the other's hot key, and a tenth as many again are NULL.
TABLE_SQL = """
CREATE UNLOGGED TABLE {name} AS
SELECT CASE WHEN g = 1 THEN {other} WHEN g <= {rows} THEN {hot} END AS k, lpad(g::text, 240) AS note
FROM generate_series(1, {rows} * 11 / 10) g;
"""


def private_kb(pid):
    with contextlib.suppress(OSError, TypeError):  # the process has just ended
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def run_and_watch(session, observer, query):
    """The query's node, and the most memory that its processes and segments held at once."""
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.node, query)
        peak = 0
        while wait([running], timeout=0.005).not_done:
            pids = observer.run(
                f"SELECT pid FROM pg_stat_activity WHERE leader_pid = {session.pid}"
            )
            private = sum(map(private_kb, [session.pid, *pids.split()]))
            peak = max(peak, private + shared_kb())
        return running.result(), peak


def shared_kb():
    total = 0
    for segment in Path(host, "data/pg_dynshmem").iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += segment.stat().st_size // 1024
    return total


with Session() as session:
    flags = session.run("SELECT setting FROM pg_config WHERE name = 'CFLAGS'")
if sys.platform != "linux" or "-fsanitize" in flags:
    print("1..0 # SKIP needs Linux, and a server without sanitizers")
    sys.exit()

tap = Tap()
settings = ["dynamic_shared_memory_type=mmap", "jit=off", "parallel_setup_cost=0"]
with server(*settings) as host, Session(host) as observer:
    observer.install_helpers()
    observer.run(TABLE_SQL.format(name="a", hot=1, other=2, rows=ROWS))
    observer.run(TABLE_SQL.format(name="b", hot=2, other=1, rows=ROWS))
    observer.run("VACUUM ANALYZE")
    for kind in ["inner", "left", "full"]:
        with Session(host) as session:
            query = f"SELECT count(*), count(a.note < b.note) FROM a {kind} JOIN b USING (k)"
            node, peak = run_and_watch(session, observer, query)
        tap.ok(node.get("Workers"), f"{kind} join: the node ran in workers", json.dumps(node))
        reported = node.get("Peak Memory Usage", 0)
        tap.at_most(reported, LIMIT_KB, f"{kind} join: Peak Memory Usage in kB")
        allowed = PARTICIPANTS * (reported + BACKEND_KB)
        tap.at_most(peak, allowed, f"{kind} join: the kernel counts no more kB than that allows")
tap.done()
