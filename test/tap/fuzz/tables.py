"""Random tables with skewed keys of every type.

Keys are drawn here as plain integers, so that a join's size is known before it is
run.  Columns id, k and j hold them; kt and jt hold k and j mapped to other types.
"""

from collections import Counter
from dataclasses import dataclass

TYPES_SQL = """
CREATE EXTENSION citext;
CALL create_collations();
CREATE DOMAIN count_domain AS int;
CREATE DOMAIN label_domain AS text;
CREATE TYPE pair AS (a int, b numeric);
SELECT format('CREATE TYPE shade AS ENUM (%s)', string_agg(quote_literal('s' || g), ', '))
FROM generate_series(0, 199) g \\gexec
"""

MIXED_CASE = "(CASE WHEN id % 2 = 0 THEN 'Key' ELSE 'kEY' END || @)"
SIGNED_ZERO = "CASE @ WHEN 0 THEN (id % 2 * 2 - 1) * 0::float8 WHEN 1 THEN 'NaN' ELSE @ / 4.0 END"

# Spellings of the integer @ that equal each other, and how many keys they keep apart.
KEY_FAMILIES = [
    (["@::smallint", "@::int", "@::bigint", "@::count_domain"], 32000),
    (["@::bigint * 4294967297"], None),
    (["(@::bigint % 2 * 2 - 1) * (9223372036854775807 - @)"], None),
    (["(@ * 7919 - 50000)::int", "(@ * 7919 - 50000)::bigint"], 200000),
    (["'k' || @", "('k' || @)::varchar", "('k' || @)::label_domain"], None),
    (["repeat('é', @ % 40) || nullif(@, -1)", "(repeat('é', @ % 40) || @)::varchar(60)"], None),
    (["repeat(md5(@::text), CASE WHEN @ % 50 = 3 THEN 200 ELSE 1 END)"], None),
    (["('k' || @)::name", "('k' || @) COLLATE \"C\""], None),
    (["('k' || @)::char(9)", "('k' || @ || repeat(' ', id % 3))::bpchar"], None),
    ([MIXED_CASE + "::citext"], None),
    ([MIXED_CASE + " COLLATE anycase"], None),
    (["md5(@::text)::uuid"], None),
    (["int4send(@)"], None),
    (["@::oid"], None),
    (["round(CASE @ WHEN 1 THEN 'NaN' ELSE @ / 10.0 END, 1 + id % 3)"], None),
    (["(@ / 100.0)::numeric(12, 2)", "(@ / 100.0)::numeric(14, 4)"], None),
    ([f"({SIGNED_ZERO})::float8", f"({SIGNED_ZERO})::real"], None),
    (["date '2000-01-01' + @ - 50"], None),
    (["timestamp '2000-01-01' + @ * interval '1 minute'"], None),
    (["timestamptz '1999-12-31 00:00+00' + @ * interval '1 second'"], None),
    (["time '00:00' + @ * interval '1 millisecond'"], None),
    (["make_interval(days => @)", "make_interval(hours => @ * 24)"], None),
    (["CASE WHEN @ IS NOT NULL THEN ARRAY[@, nullif(@ % 3, 0)] END"], None),
    (["CASE WHEN @ IS NOT NULL THEN ROW(@, round(1, id % 3))::pair END"], None),
    (["('{\"k\": ' || round(@, id % 3) || '}')::jsonb"], None),
    (["inet '10.0.0.0' + @"], None),
    (["('s' || @)::shade"], 200),
    (["@ = 1"], 2),
]

# An ordinary value from the random number #, and the rare values that replace it.
VALUE_COLUMNS = {
    "s": ("(# % 21 - 10)::smallint", ""),
    "i": ("(# % 201 - 100)::int", ""),
    "at": ("(# % 5000)::int", ""),
    "xs": ("(# % 100)::smallint", "32767,-32768,-1"),
    "xi": ("(# % 40000)::int", "2147483647,-2147483648,-1,0"),
    "xl": ("# - 1000", "9223372036854775807,-9223372036854775808,4294967296,-1,0"),
    "f": ("((# % 801 - 400) / 4.0)::float8", "NaN,Infinity,-Infinity,-0"),
    "r": ("((# % 81 - 40) / 2.0)::real", "NaN,Infinity,-0"),
    "xf": ("(# / 7.0)::float8", "1e308,-1e308,5e-324,NaN,-Infinity,0"),
    "n": ("((# % 20001 - 10000) / 100.0)::numeric(12, 2)", "NaN,9999999999.99,0"),
    "xn": (
        "round((# % 9999 - 5000) / 7.0, (# % 5)::int)",
        "NaN,Infinity,-Infinity,1e40,1e-30,9223372036854775807,-99999999999999999.9,0.000",
    ),
    "t": ("'v' || # % 12", '"",é,V1,"v1 ",日本語のテキスト'),
    "v": ("(repeat('ab', (# % 9)::int) || # % 300)::varchar(30)", '"",v1'),
    "d": ("date '2024-02-20' + (# % 60)::int", "infinity,-infinity,0001-01-01"),
    "ts": ("timestamp '2024-02-27' + # % 9000 * interval '1 minute'", "infinity,-infinity"),
    "tz": ("timestamptz '2024-03-08 00:00+00' + # % 99 * interval '1 hour'", "infinity,-infinity"),
    "b": ("# % 3 = 0", ""),
}
COLUMNS = ["id", "k", "j", "kt", "jt", "pad", *VALUE_COLUMNS]
SIZES = [0, 1, 7, 60, 60, 400, 400, 1024, 1025, 3000, 3000]


@dataclass
class Table:
    name: str
    rows: int
    counts: dict  # key column -> Counter of its non-NULL keys
    sql: str


def draw_keys(rng, rows):
    """One key column, in one of the shapes that skew takes."""
    domain = rng.choice([5, 100, rows + 1, rows + 1, 3 * rows + 1])
    hot = rng.choice([0, 1, 1, 7, domain + 5])
    share = rng.choice([0.05, 0.4, 0.9])

    def cold():
        return int(rng.random() * domain)

    shape = rng.choice(
        [
            lambda row: row,
            lambda row: cold(),
            lambda row: cold(),
            lambda row: hot if rng.random() < share else cold(),
            lambda row: hot if rng.random() < share else row,
            lambda row: hot if row < rows * share else cold(),
            lambda row: hot if row > rows * (1 - share) else row,
            lambda row: row % 6 if rng.random() < share else cold(),
            lambda row: int(domain ** rng.random()) - 1,
            lambda row: hot,
        ]
    )
    null_share = rng.choice([0, 0, 0, 0.02, 0.02, 0.7])
    return [None if rng.random() < null_share else shape(row) for row in range(rows)]


def value_columns(rng):
    rarity = rng.choice([0, 7, 200, 3000])
    for name, (ordinary, rare) in VALUE_COLUMNS.items():
        number = f"(hashint4extended(id, {rng.randrange(10**6)}) & 16777215)"
        value = ordinary.replace("#", number)
        cases = rng.choice(["", f"WHEN {number} / 64 % 10 = 0 THEN NULL "])
        if rare and rarity:
            choice = f"1 + {number} / 4096 % {rare.count(',') + 1}"
            # The first element lends its type to the rare values.
            values = f"array_remove(ARRAY[{ordinary.replace('#', 'NULL::bigint')}], NULL)"
            cases += f"WHEN {number} % {rarity} = 0 THEN ({values} || '{{{rare}}}')[{choice}] "
        value = f"CASE {cases}ELSE {value} END" if cases else value
        yield f"({value})::numeric(12, 2) AS n" if name == "n" else f"{value} AS {name}"


def storage_sql(rng, name, select):
    """Create the table plain or partitioned, with dead rows or not, with any statistics."""
    options = "WITH (autovacuum_enabled = off)"
    if rng.random() < 0.8:
        steps = [f"CREATE UNLOGGED TABLE {name} {options} AS {select} WITH NO DATA"]
    else:
        steps = [
            f"CREATE TEMP TABLE model AS {select} WITH NO DATA",
            f"CREATE TABLE {name} (LIKE model) PARTITION BY HASH ({rng.choice(['k', 'id'])})",
            "DROP TABLE model",
            *(
                f"CREATE UNLOGGED TABLE {name}_{part} PARTITION OF {name} "
                f"FOR VALUES WITH (MODULUS 3, REMAINDER {part}) {options}"
                for part in range(3)
            ),
        ]
    load, analyze = f"INSERT INTO {name} {select}", f"ANALYZE {name}"
    stale = [f"{load} WHERE id < 20", analyze, f"{load} WHERE id >= 20"]
    steps += rng.choice([[load, analyze], [load, analyze], [load], stale])
    for step in [
        f"UPDATE {name} SET id = id WHERE id % 5 = 0",
        f"ALTER TABLE {name} ALTER id SET NOT NULL",
        f"CREATE INDEX ON {name} (k)",
        f"VACUUM {name}",
    ]:
        if rng.random() < 0.25:
            steps.append(step)
    return ";\n".join(steps)


def make_table(rng, name, rows, families):
    keys = {"id": range(rows), "k": draw_keys(rng, rows), "j": draw_keys(rng, rows)}
    width = rng.choice([3, 60, 200])
    columns = [*keys, *value_columns(rng), f"repeat('p', {width} + id % 9) || id AS pad"]
    for key, (spellings, modulus) in families.items():
        keys[key + "t"] = [k % modulus if k and modulus else k for k in keys[key]]
        integer = f"({key} % {modulus})" if modulus else key
        columns.append(f"{rng.choice(spellings).replace('@', integer)} AS {key}t")
    rng.shuffle(columns)

    lines = "".join(f"{i},{k},{j}\n" for i, k, j in zip(keys["id"], keys["k"], keys["j"]))
    sql = (
        "CREATE TEMP TABLE drawn (id int, k int, j int);\n"
        f"COPY drawn FROM STDIN (FORMAT csv, NULL 'None');\n{lines}\\.\n"
        f"{storage_sql(rng, name, 'SELECT ' + ', '.join(columns) + ' FROM drawn')};\n"
        "DROP TABLE drawn;\n"
    )
    counts = {key: Counter(k for k in values if k is not None) for key, values in keys.items()}
    return Table(name, rows, counts, sql)


def make_tables(rng):
    """Five tables, the last two large enough to spill."""
    families = {"k": rng.choice(KEY_FAMILIES), "j": rng.choice(KEY_FAMILIES)}
    sizes = [*rng.sample(SIZES, 3), rng.randrange(4000, 9000), rng.randrange(9000, 20000)]
    return [make_table(rng, f"t{n}", rows, families) for n, rows in enumerate(sizes)]
