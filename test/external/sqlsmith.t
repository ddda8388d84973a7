#!/usr/bin/env python3
"""sqlsmith's queries cause no crash, failed assertion or internal error that stock does not.

COUNT in the environment is the number of queries, and FIRST the first seed.  The queries
run as an ordinary user, because they call any function that they can find.
"""

import json
import os
import random
import re
import subprocess
from pathlib import Path

from fuzz.queries import make_settings
from fuzz.tables import KEY_FAMILIES, TYPES_SQL, make_table
from support import Session, Tap, server

QUERIES_PER_SEED = 1000
INTERNAL_ERROR = "XX000"
SETTINGS = [
    "logging_collector=on",
    "log_destination=jsonlog",
    "log_rotation_size=0",
    "log_rotation_age=0",
    "log_filename=smith",
    "temp_file_limit=1GB",
    "jit=off",
    "min_parallel_table_scan_size=0",
    "parallel_setup_cost=0",
    "parallel_tuple_cost=0",
    "skewjoin.log_min_ratio=0",
]


def prepare(session, seed):
    """Small tables, since most of the queries multiply them; and this seed's settings."""
    rng = random.Random(seed)
    families = {"k": rng.choice(KEY_FAMILIES), "j": rng.choice(KEY_FAMILIES)}
    tables = [make_table(rng, f"t{rows}", rows, families) for rows in (1, 4, 9, 30)]
    session.run(
        "DROP SCHEMA IF EXISTS data CASCADE; CREATE SCHEMA data; SET search_path = data, public"
    )
    session.run("".join(table.sql for table in tables))
    session.run(
        "GRANT USAGE ON SCHEMA data TO smith; GRANT ALL ON ALL TABLES IN SCHEMA data TO smith"
    )
    settings = {**make_settings(rng), "skewjoin.force": "on"}
    if seed % 4 > 0:  # starting workers takes longer than these queries do
        settings["max_parallel_workers_per_gather"] = 0
    for name, value in settings.items():
        session.run(f"ALTER ROLE smith SET {name} = '{value}'")


def stock_fails_too(host, statement):
    with Session(host) as session:
        prelude = "SET ROLE smith; SET skewjoin.enabled = off; SET statement_timeout = '10s'; BEGIN"
        return session.error(f"{prelude}; {statement}") == INTERNAL_ERROR


def faults(host, entries):
    for entry in entries:
        message, statement = entry["message"], entry.get("statement")
        if re.search(r"terminated by signal|leak|was not closed|problem in alloc set", message):
            yield f"{message}\n{entry.get('detail', statement)}"
        elif entry.get("state_code") == INTERNAL_ERROR and "leader_pid" not in entry:
            if not stock_fails_too(host, statement):
                yield f"{message}\n{statement}"


tap = Tap()
first = int(os.environ.get("FIRST", "0"))
joins = 0
with server(*SETTINGS) as host, Path(host, "data/log/smith.json").open(errors="replace") as log:
    with Session(host) as session:
        session.install_helpers()
        session.run(f"CREATE ROLE smith LOGIN; {TYPES_SQL}")
    for seed in range(first, first + max(1, int(os.environ["COUNT"]) // QUERIES_PER_SEED)):
        with Session(host) as session:
            prepare(session, seed)
        target = f"--target=host={host} dbname=postgres user=smith"
        options = [f"--seed={seed}", f"--max-queries={QUERIES_PER_SEED}", "--exclude-catalog"]
        subprocess.run(["sqlsmith", target, *options], check=True, capture_output=True)

        entries = [json.loads(line) for line in log.readlines()]
        joins += sum(entry["message"].startswith('skewjoin: join of "t') for entry in entries)
        found = list(faults(host, entries))
        log.read()  # what the second runs logged
        tap.ok(not found, f"make test-sqlsmith FIRST={seed} COUNT=1", "\n".join(found))
tap.ok(joins > 0, f"the node ran ({joins} joins)")
tap.done()
