#!/usr/bin/env python3
"""What an administrator sees: the log, temporary files, pg_stat_statements and auto_explain."""

import re
from pathlib import Path

from support import Session, Tap, server

SETUP_SQL = """
CREATE EXTENSION pg_stat_statements;
CREATE TABLE events AS
SELECT g AS id, CASE WHEN g % 10 < 8 THEN 'secret' ELSE 'k' || g % 39999 END AS hot,
       'k' || g % 39999 AS even
FROM generate_series(1, 100000) g;
CREATE TABLE names AS SELECT 'k' || g AS k, repeat('n', 200) AS name
FROM generate_series(1, 40000) g;
INSERT INTO names VALUES ('secret', '');
VACUUM ANALYZE;
SET skewjoin.force = on;
CALL use_memory('64kB');
"""
JOIN = "SELECT max(name || id) FROM events JOIN names ON k = {}"
SKEWED, EVEN = JOIN.format("hot"), JOIN.format("even")


def logged(session, host, settings, query):
    """What the server logs for a query."""
    log = Path(host, "log")
    session.run(f"BEGIN; {settings}")
    start = log.stat().st_size
    session.run(f"{query}; ROLLBACK")
    return log.read_bytes()[start:].decode()


def check_skew_log(session, host, label):
    def lines(ratio, query):
        log = logged(session, host, f"SET skewjoin.log_min_ratio = {ratio}", query)
        return log.count("LOG:"), "secret" in log

    tap.equal(lines(5, SKEWED), (1, False), f"a skewed join logs one line and no key, {label}")
    tap.equal(lines(5, EVEN), (0, False), f"an even join logs nothing, {label}")
    tap.equal(lines(-1, SKEWED), (0, False), f"-1 logs nothing, {label}")


def check_figures(session, host, label):
    session.run("SELECT pg_stat_statements_reset()")
    log = logged(session, host, "SET log_temp_files = 0", EVEN)
    sizes = [int(size) for size in re.findall(r"temporary file: .* size (\d+)", log)]
    tap.ok(0 < len(sizes) < 30, f"temporary files are few, {label}", sizes)

    figures = session.run(
        """
        SELECT shared_blks_hit + shared_blks_read, temp_blks_written, temp_blks_read,
               (pg_relation_size('events') + pg_relation_size('names')) / 8192
        FROM pg_stat_statements WHERE query LIKE 'SELECT max(name%'"""
    )
    pages, written, read, table_pages = map(int, figures.split("|"))
    tap.ok(table_pages <= pages <= table_pages * 1.3, f"every page is counted, {label}", figures)
    for name, size in [
        ("temp_blks_written", written * 8192),
        ("Disk Usage", session.node(EVEN)["Disk Usage"] * 1024),
    ]:
        tap.ok(0.8 < size / sum(sizes) < 1.25, f"{name} is the files' size, {label}", (size, sizes))
    tap.ok(read >= written * 0.8, f"temp_blks_read is counted too, {label}", figures)


def check_auto_explain(session, host, label):
    settings = "SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on"
    log = logged(session, host, settings, SKEWED)
    tap.ok("SkewJoin" in log and "Task Ratio" in log, f"auto_explain has the figures, {label}", log)


tap = Tap()
for libraries, workers in [
    ("skewjoin,pg_stat_statements,auto_explain", 0),
    ("auto_explain,pg_stat_statements,skewjoin", 2),
]:
    with (
        server(f"shared_preload_libraries={libraries}", "autovacuum=off") as host,
        Session(host) as session,
    ):
        session.install_helpers()
        session.run(f"{SETUP_SQL} CALL use_workers({workers})")
        for check in (check_skew_log, check_figures, check_auto_explain):
            check(session, host, f"{workers} workers")
tap.done()
