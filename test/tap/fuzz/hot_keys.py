"""Two tables with a few keys that are hot on one side or both, and joins between them.

queries.py varies the SQL and keeps its joins small.  These vary the work instead: keys that
outgrow memory or multiply into many pairs, and so are deferred, split or loaded in parts.
"""

import re

from fuzz.queries import Query, make_settings
from fuzz.tables import Table

KEY_ROWS = [0, 1, 2, 11, 40, 150, 700, 3000, 20000, 130000]
COLD_ROWS = [0, 300, 20000, 50000]
MAX_PAIRS = 500000
MAX_BYTES = 8000000
KEY_FORMS = ["@", "@", "@ * 5000000029", "'key ' || @", "@ / 10.0", "ARRAY[@]"]

CONDITIONS = [
    "true",
    "true",
    "a.v = b.v",
    "a.v + b.v <> 7",
    "a.v + b.v < 9",
    "a.id # b.id < 0",
    "b.at BETWEEN a.at - 9 AND a.at",
    "a.at BETWEEN b.at AND b.at + 200 AND (a.v + b.v) % 7 = 0",
    "a.at + 4900 < b.at",
    "octet_length(a.pad) + b.v < octet_length(b.pad) + a.v",
]
PAIRS = "SELECT a.id x, b.id y, a.v, b.v w, a.pad, b.pad pad_b FROM a {} JOIN b ON {}"
ROWS = "SELECT id x, at y, v, v w, pad, pad pad_b FROM {} WHERE {} (SELECT FROM {} WHERE {})"
NARROW = "count(*), count(x), count(y), sum(x), sum(y)"
WIDE = f"{NARROW}, sum(octet_length(pad)), sum(octet_length(pad_b))"
CONSUMERS = [
    f"SELECT {WIDE} FROM (@) j",
    f"SELECT v, w % 3, {WIDE} FROM (@) j GROUP BY 1, 2",
    "SELECT x, count(*), sum(y / 4.0), max(right(pad_b, 9)), avg(w) FROM (@) j GROUP BY 1",
    "SELECT y, v % 2, count(x), min(x), sum(w) FILTER (WHERE w > 9) FROM (@) j GROUP BY 1, 2",
    "SELECT w % 4, count(DISTINCT x), count(DISTINCT y), sum(v) FROM (@) j GROUP BY 1",
    "SELECT DISTINCT right(pad, 40), w / 30 FROM (@) j",
    f"SELECT {NARROW}, sum(x # y) FROM (@) j",
    f"SELECT {WIDE}, sum(x # y) FROM (@) j",
    f"SELECT {NARROW}, sum(x # y) FROM (@ OFFSET 0) j",
    f"SELECT {WIDE} FROM (@) j JOIN (SELECT id FROM b WHERE id % 7 = 0) c ON c.id = j.y",
    f"SELECT {NARROW}, count(c.id) FROM (@) j FULL JOIN (SELECT id FROM b) c ON c.id = j.x",
    # The join is abandoned, and then run again.
    """SELECT n, (SELECT count(*) FROM (SELECT * FROM (@ OFFSET 0) j LIMIT n) few)
       FROM unnest('{1, 2500, 30000}'::int[]) n""",
    "SELECT count(*) FROM (SELECT * FROM (@ OFFSET 0) j LIMIT 9000) few",
]


def draw_hot_keys(rng):
    """The rows of each hot key in the two tables."""
    keys, pairs = [], 0
    for _ in range(8):
        a, b = rng.choice(KEY_ROWS), rng.choice(KEY_ROWS)
        if pairs + a * b <= MAX_PAIRS and sum(map(sum, keys)) + a + b < 160000:
            keys.append((a, b))
            pairs += a * b
    return keys


def make_table(rng, name, hot_rows, key_form):
    cold = rng.choice(COLD_ROWS)
    parts = [(str(-key), rows) for key, rows in enumerate(hot_rows)]
    parts.append(
        (rng.choice(["g + 9", "g * 3 + 9", "g / 3 + 9", "sqrt(g)::int ^ 2 + g % 2"]), cold)
    )
    parts.append(("NULL", rng.choice([0, 0, 5, 4000])))
    selects = []
    for key, rows in rng.sample(parts, len(parts)):
        width = min(rng.choice([1, 30, 400, 7000]), MAX_BYTES // len(parts) // (rows + 1))
        selects.append(f"SELECT ({key})::int, {width} FROM generate_series(1, {rows}) g")

    select = f"""
        SELECT id, CASE WHEN k IS NOT NULL THEN {key_form.replace("@", "k")} END AS k,
               nullif(abs(hashint4(id)) % 99, 98) AS v, abs(hashint4(-id)) % 5000 AS at,
               lpad(id::text, width, '-') AS pad
        FROM (SELECT row_number() OVER ()::int AS id, *
              FROM ({" UNION ALL ".join(selects)}) parts (k, width)) numbered
        ORDER BY {rng.choice(["id", "hashint4(id)"])}"""
    sql = f"""
        CREATE UNLOGGED TABLE {name} WITH (autovacuum_enabled = off) AS {select} WITH NO DATA;
        ALTER TABLE {name} ALTER pad SET STORAGE PLAIN;
        INSERT INTO {name} {select};
        ANALYZE {name};
        """
    return Table(name, sum(rows for _, rows in parts), {}, sql)


def make_tables(rng):
    key_form = rng.choice(KEY_FORMS)
    a_rows, b_rows = zip(*draw_hot_keys(rng))
    return [make_table(rng, "a", a_rows, key_form), make_table(rng, "b", b_rows, key_form)]


def make_query(rng, tables):
    condition = f"a.k = b.k AND {rng.choice(CONDITIONS)}"
    if rng.random() < 0.6:
        join = PAIRS.format(rng.choice(["INNER", "LEFT", "RIGHT", "FULL", "FULL"]), condition)
    else:
        kept, other = rng.sample("ab", 2)
        join = ROWS.format(kept, rng.choice(["EXISTS", "NOT EXISTS"]), other, condition)

    # The planner hashes the side that it takes for the smaller, and believes that this is rare.
    rare = "(SELECT * FROM {0} WHERE id * 0 = 0 AND id * 0 + 1 = 1) {0}"
    small = rng.choice("ab")
    join = re.sub(rf"(?<=FROM |JOIN ){small} ", rare.format(small) + " ", join)
    settings = {**make_settings(rng), "skewjoin.force": "on"}
    settings["max_parallel_workers_per_gather"] = rng.choice([0, 1, 2, 2, 3])
    return Query(rng.choice(CONSUMERS).replace("@", join), settings, False)
