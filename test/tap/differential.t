#!/usr/bin/env python3
"""Random queries give the same rows, or the same kind of error, as stock PostgreSQL.

A query's number fixes its tables, its text and its settings.  FIRST and COUNT in the
environment choose the queries; --print writes them as a psql script instead of running them.
"""

import itertools
import os
import random
import sys
from collections import Counter

import fuzz.hot_keys
import fuzz.queries
import fuzz.tables
from fuzz.tables import TYPES_SQL
from support import CONNECTION_LOST, Session, SqlError, Tap, literal

QUERIES_PER_DATA_SET = 50
VARIED_SQL = fuzz.tables.make_tables, fuzz.queries.make_query
HOT_KEYS = fuzz.hot_keys.make_tables, fuzz.hot_keys.make_query
GENERATORS = [HOT_KEYS, VARIED_SQL, VARIED_SQL, VARIED_SQL]
EXPLAIN_EVERY = 5
DATA_ERRORS = ("ERROR 22", "ERROR 0A000: cannot convert")

SESSION_SQL = """
SET client_min_messages = warning;
SET statement_timeout = '2min';
SET timezone = 'America/New_York';
CALL use_workers(0);
CALL use_memory('4MB');
"""
NEW_SCHEMA_SQL = """
DROP SCHEMA IF EXISTS data CASCADE;
CREATE SCHEMA data;
SET search_path = data, public;
"""
# The oracle runs its simplest plan, so that it is cheap.
ORACLE_SQL = """
ALTER FUNCTION stock_outcome SET enable_nestloop = off SET enable_partitionwise_join = off;
ALTER FUNCTION differences SET enable_nestloop = off;
"""


def settings_sql(query):
    return "".join(f"SET {name} = '{value}'; " for name, value in query.settings.items())


def cases(first, count):
    """Each data set's tables, with its numbered queries."""
    numbers = range(first, first + count)
    for data_set, batch in itertools.groupby(numbers, lambda n: n // QUERIES_PER_DATA_SET):
        make_tables, make_query = GENERATORS[data_set % len(GENERATORS)]
        tables = make_tables(random.Random(f"tables {data_set}"))
        yield tables, {n: make_query(random.Random(f"query {n}"), tables) for n in batch}


def disagreement(session, query, analyze, tally):
    """Run one query both ways; None if all is well."""
    want = session.call("stock_outcome", query.sql)
    session.run(settings_sql(query))
    have = session.call("outcome", query.sql)
    if warnings := session.messages():
        return warnings
    # Which of several bad rows raises its error first is up to the plan.
    if query.may_fail and want.startswith(DATA_ERRORS) and have.startswith(DATA_ERRORS):
        tally["raise an error in both"] += 1
    elif have != want or want.startswith("ERROR"):
        return f"have: {have}\nwant: {want}\n{session.call('differences', query.sql)}"
    else:
        tally["return rows"] += not want.startswith("0 rows")
        tally_plan(session, query, analyze and not query.may_fail, tally)
    return None


def tally_plan(session, query, analyze, tally):
    options = "ANALYZE, VERBOSE" if analyze else "COSTS"
    flags = session.run(
        f"""
        SELECT count(*) > 0, bool_or(provider = 'SkewJoin'), bool_or(provider = 'SkewAggregate'),
               bool_or(ran_in_workers(node)), bool_or(spilled(node))
        FROM plan_of({literal(query.sql)}, '{options}') plan,
             unnest('{{SkewJoin, SkewAggregate}}'::text[]) provider, nodes_of(plan, provider) node
    """
    ).split("|")
    names = ["use a node", "use SkewJoin", "use SkewAggregate", "ran in workers", "spilled"]
    tally.update(name for name, flag in zip(names, flags) if flag == "t")
    tally["were run under EXPLAIN ANALYZE"] += analyze


def check_data_set(tap, session, tables, queries, tally):
    session.run(SESSION_SQL + NEW_SCHEMA_SQL + "".join(table.sql for table in tables))
    failures = tap.failures
    for number, query in queries.items():
        lost = False
        try:
            problem = disagreement(session, query, number % EXPLAIN_EVERY == 0, tally)
        except SqlError as error:
            problem, lost = str(error), error.sqlstate == CONNECTION_LOST
        if problem:
            detail = f"{settings_sql(query)}\n{query.sql};\n{problem}"
            tap.ok(False, f"make differential FIRST={number} COUNT=1", detail)
        if lost:
            tap.done()
    if tap.failures == failures:
        tap.ok(True, f"queries {min(queries)} to {max(queries)} agree with stock")


def print_script(first, count):
    print(TYPES_SQL, SESSION_SQL)
    for tables, queries in cases(first, count):
        print(NEW_SCHEMA_SQL, *(table.sql for table in tables))
        for number, query in queries.items():
            print(f"-- query {number}\n{settings_sql(query)}\n{query.sql};")


def check(first, count):
    tap = Tap()
    tally = Counter()
    with Session() as session:
        session.install_helpers()
        session.run(TYPES_SQL + ORACLE_SQL)
        for tables, queries in cases(first, count):
            check_data_set(tap, session, tables, queries, tally)

    print(f"# of {count} queries,", ", ".join(f"{n} {what}" for what, n in sorted(tally.items())))
    if count >= 4 * QUERIES_PER_DATA_SET:
        share = tally["use a node"] / count
        tap.ok(share > 0.9, f"over 90% of the queries use a node ({share:.1%})")
        for what in ["use SkewAggregate", "ran in workers", "spilled"]:
            tap.ok(tally[what] > 0, f"some queries {what}")
    tap.done()


if __name__ == "__main__":
    action = print_script if sys.argv[1:] == ["--print"] else check
    action(int(os.environ.get("FIRST", "0")), int(os.environ.get("COUNT", "250")))
