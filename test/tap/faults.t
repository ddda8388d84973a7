#!/usr/bin/env python3
"""In every phase a fault ends in the ordinary error, promptly, and leaves nothing behind."""

import time

from support import Session, Tap, server
from support.faults import JOIN, SERVER_SETTINGS, SESSION_SQL, TABLES_SQL, WORKERS, Watch

CANCELED, TERMINATED, RAISED, OVER_LIMIT = "57014", "57P01", "P0001", "53400"
CANCEL_SECONDS = 0.2

FLOOD = "(SELECT k, note, generate_series(1, 1000000000) AS n FROM probe)"
ONE_KEY = "(SELECT id, k * 0 AS k FROM probe)"
NEVER = "a.k = b.k AND a.id # b.id < 0"

# None of these would finish for minutes, and each spends that time in one phase.
ENDLESS = {
    "build": f"SELECT count(*) FROM {FLOOD} a JOIN {FLOOD} b USING (n)",
    "shuffle": f"SELECT max(b.note) FROM {FLOOD} a JOIN build b ON a.n = b.k",
    "one key": f"SELECT a.id FROM {ONE_KEY} a JOIN {ONE_KEY} b ON {NEVER}",
    "one key, anti join": f"""SELECT id FROM {ONE_KEY} a
                              WHERE NOT EXISTS (SELECT FROM {ONE_KEY} b WHERE {NEVER})""",
    "aggregation": f"SELECT sum(a.id # b.id) FROM {ONE_KEY} a JOIN {ONE_KEY} b USING (k)",
}

TRAP_SQL = """
CREATE FUNCTION trap(id int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1 AS $$
BEGIN
  IF id BETWEEN 50000 AND 50002 THEN
    RAISE 'trapped';
  END IF;
  RETURN id;
END $$
"""
BOTH = "FROM probe p JOIN build b ON p.k = b.k"
TRAPPED = {
    "the build side's filter": f"SELECT p.note, b.note {BOTH} AND trap(b.id) > 0",
    "the probe side's key": f"SELECT p.note, b.note {BOTH} AND trap(p.id) = b.k",
    "the condition": f"SELECT b.note {BOTH} AND trap(p.id + b.id * 0) > 0",
    "an unmatched row": "SELECT trap(b.id), b.note FROM probe p RIGHT JOIN build b USING (k)",
    "an aggregate": f"SELECT sum(trap(p.id)), max(b.note) {BOTH}",
}


def start(session, observer, query, workers):
    session.send(query)
    observer.wait_for(f"SELECT state = 'active' FROM pg_stat_activity WHERE pid = {session.pid}")
    observer.wait_for(f"SELECT count(*) >= {workers} {WORKERS}")
    time.sleep(0.1)


def cancel(session, observer, query, workers):
    """The error and its delay; a busy machine gets two more tries."""
    for _ in range(3):
        start(session, observer, query, workers)
        began = time.monotonic()
        observer.run(f"SELECT pg_cancel_backend({session.pid})")
        error, delay = session.error(), time.monotonic() - began
        if delay <= CANCEL_SECONDS:
            break
    return error, delay


def interrupt_each_phase(session, observer, watch, workers):
    for phase, query in ENDLESS.items():
        label = f"{phase}, {workers} workers"
        tap.equal(session.call("plans_node", query), "t", f"{label}: uses the node")
        error, delay = cancel(session, observer, query, workers)
        watch.check(session, error, CANCELED, f"{label}: cancel")
        tap.at_most(round(delay, 3), CANCEL_SECONDS, f"{label}: seconds to cancel")
        if workers:
            start(session, observer, query, workers)
            observer.run(f"SELECT pg_terminate_backend(max(pid)) {WORKERS}")
            watch.check(session, session.error(), TERMINATED, f"{label}: terminated worker")


def time_out_throughout(session, watch, workers):
    """Reach the short phases too, by stopping one join at every stage of its run."""
    began = time.monotonic()
    session.run(JOIN)
    step = (time.monotonic() - began) * 1000 / 8
    errors = []
    for stage in range(1, 8):
        timeout = f"SET LOCAL statement_timeout = {int(step * stage) + 1}"
        errors.append(session.error(f"BEGIN; {timeout}; {JOIN}"))
        while session.error("ROLLBACK"):  # which the timeout can strike too
            pass
    watch.check(session, set(errors) - {None}, {CANCELED}, f"timeouts, {workers} workers")


def raise_errors(session, watch, workers):
    for place, query in TRAPPED.items():
        have = session.call("plans_node", query), session.error(query)
        watch.check(session, have, ("t", RAISED), f"an error in {place}, {workers} workers")

    # Whoever writes the most passes the last of these limits.
    written = session.node(JOIN)["Disk Usage"]
    for limit in [0, written // 8, written // 2 // (workers + 1)]:
        error = session.error(f"SET temp_file_limit = {limit}; {JOIN}; RESET temp_file_limit")
        watch.check(session, error, OVER_LIMIT, f"temp_file_limit {limit} kB, {workers} workers")

    error = session.error(f"SELECT p.note, b.note {BOTH} LIMIT 1 OFFSET 70000")
    watch.check(session, error, None, f"a join abandoned by LIMIT, {workers} workers")
    error = session.error(
        f"BEGIN; DECLARE c CURSOR FOR SELECT p.note, b.note {BOTH}; MOVE 70000 IN c; ROLLBACK"
    )
    watch.check(session, error, None, f"a cursor abandoned by ROLLBACK, {workers} workers")


tap = Tap()
with (
    server("dynamic_shared_memory_type=mmap", *SERVER_SETTINGS) as host,
    Session(host) as observer,
    Session(host) as session,
):
    observer.install_helpers()
    observer.run(TABLES_SQL + TRAP_SQL)
    watch = Watch(tap, host, observer, session, f"{host}/data/pg_dynshmem")
    session.run("SET statement_timeout = '1min'")
    for workers in [0, 2]:
        session.run(f"CALL use_workers({workers})")
        interrupt_each_phase(session, observer, watch, workers)
        time_out_throughout(session, watch, workers)
        raise_errors(session, watch, workers)

    with Session(host) as doomed:
        doomed.run(SESSION_SQL)
        start(doomed, observer, ENDLESS["shuffle"], 2)
        ended = observer.run(f"SELECT pg_terminate_backend({doomed.pid}, 60000)")
    watch.check(session, ended, "t", "a terminated leader")
tap.done()
