#!/usr/bin/env python3
"""Right rows beside writers and VACUUM, at every isolation level, on a standby, in a crowd."""

import contextlib

from support import STRATEGIES, Session, Tap, server

SERIALIZATION_FAILURE = "40001"

SETUP_SQL = """
CREATE TABLE accounts AS
SELECT g AS id, CASE WHEN g % 3 > 0 THEN 1 ELSE g % 5000 + 1 END AS branch,
       100 AS balance, 'a' || g AS note
FROM generate_series(1, 20000) g;
CREATE TABLE branches AS SELECT g AS branch, repeat('b', 300) AS name
FROM generate_series(1, 5000) g;
CREATE INDEX ON accounts (id);
CREATE TABLE stop ();
ANALYZE;

-- Each transaction moves rows and money about, but keeps the count and the total.
CREATE PROCEDURE churn() LANGUAGE plpgsql AS $$
DECLARE
  first int := 0;
BEGIN
  WHILE NOT EXISTS (TABLE stop) LOOP
    first := (first + 7000) % 19900;
    UPDATE accounts SET balance = balance + id % 2 * 2 - 1, branch = branch % 5000 + 1
    WHERE id BETWEEN first + 1 AND first + 50;
    WITH gone AS (DELETE FROM accounts WHERE id BETWEEN first + 51 AND first + 99 RETURNING *)
    INSERT INTO accounts TABLE gone;
    UPDATE branches SET name = name WHERE branch = 1;
    COMMIT;
    DELETE FROM accounts WHERE id BETWEEN first + 1 AND first + 20;
    ROLLBACK;
    PERFORM pg_sleep(0.002);
  END LOOP;
END $$;
"""
SESSION_SQL = "SET skewjoin.force = on; CALL use_workers(2); CALL use_memory('64kB');"
FROM = "FROM accounts JOIN branches USING (branch)"
TOTALS = f"SELECT count(*), sum(balance), max(length(name)) {FROM}"
CONSTANT_TOTALS = "20000|2000000|300"
ROWS = f"SELECT id, branch, balance, note, length(name) {FROM}"


def agrees(session):
    return session.call("outcome", ROWS) == session.call("stock_outcome", ROWS)


def read_beside_writers(session, vacuumer, where):
    tap.ok(session.node(ROWS).get("Workers"), f"the join runs in workers {where}")
    levels = ["READ COMMITTED", "REPEATABLE READ"]
    if session.run("SELECT pg_is_in_recovery()") == "f":
        levels.append("SERIALIZABLE")
    for level in levels:
        answers = set()
        for strategy in STRATEGIES:
            vacuumer.send("VACUUM accounts, branches")
            session.run(f"SET skewjoin.strategy = {strategy}; BEGIN ISOLATION LEVEL {level}")
            answers.add((session.run(TOTALS), level == "READ COMMITTED" or agrees(session)))
            session.run("COMMIT")
            vacuumer.reply()
        tap.equal(answers, {(CONSTANT_TOTALS, True)}, f"{level} {where}")


def read_own_writes(session):
    session.run(
        f"""
        BEGIN;
        DECLARE earlier CURSOR FOR {TOTALS};
        UPDATE accounts SET balance = 0 WHERE id % 7 = 0;
        SAVEPOINT undone;
        DELETE FROM branches WHERE branch = 1;
        ROLLBACK TO undone;
        DELETE FROM accounts WHERE id > 15000"""
    )
    tap.ok(agrees(session), "a transaction sees its own writes")
    tap.equal(session.run("FETCH earlier"), CONSTANT_TOTALS, "its earlier cursor does not")
    session.run(f"INSERT INTO accounts SELECT id, branch, balance, note {FROM}")
    tap.equal(session.run("SELECT count(*) FROM accounts"), "30000", "nor does a writing statement")
    session.run("ROLLBACK")


def detect_write_skew(first, second):
    for session in (first, second):
        session.run(f"{SESSION_SQL} BEGIN ISOLATION LEVEL SERIALIZABLE; {TOTALS}")
    first.run("INSERT INTO branches VALUES (-1, '')")
    second.run("INSERT INTO branches VALUES (-2, '')")
    first.run("COMMIT")
    tap.equal(
        second.error("COMMIT"), SERIALIZATION_FAILURE, "SERIALIZABLE knows what the join read"
    )


def compete(host):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Session(host)) for _ in range(16)]
        for number, client in enumerate(clients):
            client.run(
                f"""{SESSION_SQL} SET statement_timeout = '2min';
                SET skewjoin.strategy = {STRATEGIES[number % len(STRATEGIES)]};
                SET parallel_leader_participation = {number % 4 > 0}"""
            )
        for client in clients:
            client.send(f"{TOTALS};" * 5)
        answers = [line for client in clients for line in client.reply().splitlines()]
    tap.equal(answers, [CONSTANT_TOTALS] * 80, "sixteen clients share three workers")


tap = Tap()
with (
    server("max_parallel_workers=3", "shared_buffers=4MB") as host,
    Session(host) as reader,
    Session(host) as writer,
    Session(host) as vacuumer,
):
    reader.install_helpers()
    reader.run(SETUP_SQL + SESSION_SQL)
    with server("max_standby_streaming_delay=-1", standby_of=host) as standby:
        writer.send("CALL churn()")
        read_beside_writers(reader, vacuumer, "beside UPDATE, DELETE and VACUUM")
        with Session(standby) as remote:
            remote.run(SESSION_SQL)
            read_beside_writers(remote, vacuumer, "on a hot standby")
    compete(host)
    reader.run("INSERT INTO stop DEFAULT VALUES")
    writer.reply()
    read_own_writes(reader)
    detect_write_skew(reader, writer)
tap.done()
