#!/usr/bin/env python3
"""Executions and rescans, however many, do not grow a connection's memory.

TIMES in the environment is how often the smallest queries run.
"""

import os

from support import Session, Tap, server

TIMES = int(os.environ.get("TIMES", "1000"))
SLACK_BYTES = 512

SETUP_SQL = """
CREATE TABLE small AS SELECT g AS id, g % 7 AS k, 'n' || g AS note FROM generate_series(1, 20) g;
CREATE TABLE large AS
SELECT g AS id, g AS k, repeat('n', 1500) || g AS note FROM generate_series(1, 1200) g;
ANALYZE;

-- The argument makes a caller evaluate its query first.
CREATE FUNCTION memory_after(anyelement) RETURNS numeric LANGUAGE sql PARALLEL RESTRICTED AS $$
  SELECT (SELECT sum(used_bytes) FROM pg_backend_memory_contexts)
         + (SELECT sum(size) FROM pg_ls_dir('pg_dynshmem') f, pg_stat_file('pg_dynshmem/' || f))
$$;

-- A leak shows between any two samples.  What is allocated on first use does not.
CREATE FUNCTION least_step(used numeric[]) RETURNS numeric LANGUAGE sql
RETURN (SELECT min(used[i] - used[i - 1]) FROM generate_subscripts(used, 1) i);

-- Both take a sample after each fifth of the way.
CREATE FUNCTION growth_in_executions(query text, times int) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
  used numeric[];
BEGIN
  EXECUTE 'PREPARE repeated AS ' || query;
  FOR turn IN 1..times LOOP
    EXECUTE 'EXECUTE repeated';
    IF turn % (times / 5) = 0 THEN
      used := used || memory_after(turn);
    END IF;
  END LOOP;
  DEALLOCATE repeated;
  RETURN least_step(used);
END $$;

CREATE FUNCTION rescanning(query text, times int) RETURNS text LANGUAGE sql AS $$
  SELECT format('SELECT least_step(array_agg(used)) FROM (
                   SELECT memory_after(j) AS used FROM generate_series(1, %2$s) turn,
                   LATERAL (SELECT *, turn AS n FROM (%1$s OFFSET 0) q OFFSET 0) j
                   WHERE n %% (%2$s / 5) = 0) samples', query, times)
$$;
"""
JOINS = {
    "a join": "SELECT max(a.note || b.note) FROM {0} a FULL JOIN {0} b ON a.k = b.id + {1}",
    "an aggregate": """
        SELECT max(n) FROM (SELECT a.note, sum(b.id::numeric) + count(DISTINCT b.k) AS n
                            FROM {0} a JOIN {0} b ON a.k = b.id + {1} GROUP BY 1) groups""",
}
# Workers can be rescanned only if nothing about their query changes.
SETUPS = [
    ("in memory", "small", 0, "turn % 3", TIMES),
    ("spilling", "large", 0, "turn % 3", TIMES // 60),
    ("in workers", "large", 2, "1", TIMES // 100),
]


def growth_in_executions(query, times):
    return int(session.call("growth_in_executions", query, str(times)))


def check(name, shape, table, parameter, times):
    # PostgreSQL keeps a little of each parallel query until the transaction ends.
    kept = growth_in_executions(f"SELECT id FROM {table} WHERE id < 0", times)
    allowed = SLACK_BYTES + max(kept, 0)
    growth = growth_in_executions(shape.format(table, 1), times)
    tap.at_most(growth, allowed, f"{times} executions of {name}")

    query = shape.format(table, parameter)
    growth = int(session.run(session.call("rescanning", query, str(times))))
    tap.at_most(growth, SLACK_BYTES, f"{times} rescans of {name}")
    loops = session.node(session.call("rescanning", query, "5")).get("Actual Loops", 0)
    tap.ok(loops >= 5, f"the node of {name} was rescanned", f"{loops} loops")


tap = Tap()
with server("dynamic_shared_memory_type=mmap", "autovacuum=off") as host, Session(host) as session:
    session.install_helpers()
    session.run(SETUP_SQL)
    session.run("SET skewjoin.force = on; SET enable_material = off; SET enable_memoize = off")
    session.run("CALL use_memory('64kB')")
    for setup, table, workers, parameter, times in SETUPS:
        session.run(f"CALL use_workers({workers})")
        for name, shape in JOINS.items():
            check(f"{name} {setup}", shape, table, parameter, times)
tap.done()
