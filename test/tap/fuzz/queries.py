"""Random join trees, aggregations and settings."""

import itertools
import math
from dataclasses import dataclass

from fuzz.expressions import RANGES, Expressions
from fuzz.tables import COLUMNS
from support import STRATEGIES

MAX_JOINED_ROWS = 60000
KEY_PAIRS = [
    *[("kt", "kt"), ("jt", "jt")] * 3,
    *[("k", "k"), ("k", "j"), ("k", "id"), ("id", "j"), ("id", "id")],
]
DISTINCT = ["<.k>", "<.id>", "<.pad>", "<.n>", "<int>", "<text>", "<date>"]
KEY_FORMS = ["@", "@", "@", "@", "@", "@ + 1", "@::bigint * 3", "@::text", "abs(@)"]


class TooLarge(Exception):
    pass


@dataclass
class Relation:
    sql: str
    aliases: list
    rows: float
    counts: dict  # (alias, key column) -> (keys' counts, a factor for them all)


@dataclass
class Query:
    sql: str
    settings: dict
    may_fail: bool


class QueryWriter:
    def __init__(self, rng, tables):
        self.rng = rng
        self.tables = tables
        self.numbers = itertools.count(1)

    def chance(self, probability):
        return self.rng.random() < probability

    def condition(self, aliases):
        return Expressions(self.rng, aliases).condition()

    def scan(self):
        (table,) = self.rng.choices(self.tables, [math.log(t.rows + 2) for t in self.tables])
        alias = f"a{next(self.numbers)}"
        counts = {(alias, key): (keys, 1) for key, keys in table.counts.items()}
        scan = Relation(f"{table.name} {alias}", [alias], table.rows, counts)
        if self.chance(0.7):
            return scan

        # An outer join above must be able to turn the constant and the coalesce to NULL.
        changed = {"s": "coalesce(s, '4') AS s", "b": "true AS b"} if self.chance(0.4) else {}
        columns = ", ".join(changed.get(column, column) for column in COLUMNS)
        where = self.exists(scan) if self.chance(0.25) else self.condition([alias])
        if self.chance(0.2):
            where = f"({self.condition([alias])} OR {self.membership(alias)})"
        select = f"SELECT {columns if changed else '*'} FROM {scan.sql} WHERE"
        forms = [
            *[f"{select} {where}"] * 3,
            f"{select} {where} OFFSET 0",
            f"{select} id % 2 = 0 UNION ALL {select} id % 2 = 1 AND {where}",
        ]
        scan.sql = f"({self.rng.choice(forms)}) {alias}"
        return scan

    def match(self, left, right):
        """A join condition, and the counts of the joined rows."""
        rng = self.rng
        a, b = rng.choice(left.aliases), rng.choice(right.aliases)
        a_key, b_key = rng.sample(rng.choice(KEY_PAIRS), 2)
        a_counts, a_factor = left.counts[a, a_key]
        b_counts, b_factor = right.counts[b, b_key]
        pairs = {key: a_counts[key] * b_counts[key] for key in a_counts.keys() & b_counts.keys()}
        rows = sum(pairs.values()) * a_factor * b_factor
        if rows > MAX_JOINED_ROWS:
            raise TooLarge

        counts = {
            column: (keys, factor * max(1, rows / max(side.rows, 1)))
            for side in (left, right)
            for column, (keys, factor) in side.counts.items()
        }
        for alias, key, (keys, factor) in [
            (a, a_key, left.counts[a, a_key]),
            (b, b_key, right.counts[b, b_key]),
        ]:
            # k and kt are hot together, and an outer join keeps the unmatched keys.
            joined = ({**keys, **pairs}, max(factor, a_factor * b_factor))
            for twin in {key, key.rstrip("t"), key.rstrip("t") + "t"} & set(COLUMNS):
                counts[alias, twin] = joined

        form = "@" if a_key.endswith("t") else rng.choice(KEY_FORMS)
        clauses = [form.replace("@", f"{a}.{a_key}") + " = " + form.replace("@", f"{b}.{b_key}")]
        if self.chance(0.2):
            second = rng.choice(["jt", "kt", "b", "s", "t"])
            clauses.append(f"{rng.choice(left.aliases)}.{second} = {b}.{second}")
        if self.chance(0.2):
            first, second = rng.sample([a, b], 2)
            clauses.append(Expressions(rng, [a]).fill(rng.choice(RANGES).format(a=first, b=second)))
        if self.chance(0.25):
            clauses.append(self.condition(left.aliases + right.aliases))
        if self.chance(0.03) and form == "@" and not a_key.endswith("t"):
            clauses.append(f"{a}.{a_key} = {rng.choice([0, 1, 7])}")
        return " AND ".join(clauses), max(rows, left.rows, right.rows), counts

    def exists(self, outer):
        inner = self.tree(self.rng.choice([1, 1, 1, 2]))
        condition, _, _ = self.match(outer, inner)
        return f"{self.rng.choice(['', 'NOT '])}EXISTS (SELECT FROM {inner.sql} WHERE {condition})"

    def membership(self, alias):
        """Under an OR this is no join, and the planner hashes the subquery if it can."""
        rng = self.rng
        tested, member = rng.sample(rng.choice(KEY_PAIRS), 2)
        limit = rng.choice([0, 3, 60])
        few = f"(SELECT * FROM {rng.choice(self.tables).name} ORDER BY id LIMIT {limit}) few"
        return rng.choice(["", "NOT "]) + rng.choice(
            [
                f"{alias}.{tested} IN (SELECT few.{member} FROM {few})",
                f"EXISTS (SELECT FROM {few} WHERE few.{member} = {alias}.{tested})",
            ]
        )

    def tree(self, scans):
        if scans == 1:
            return self.scan()
        on_left = self.rng.randrange(1, scans)
        left, right = self.tree(on_left), self.tree(scans - on_left)
        condition, rows, counts = self.match(left, right)
        kind = self.rng.choice(["INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        sql = f"({left.sql} {kind} JOIN {right.sql} ON {condition})"
        return Relation(sql, left.aliases + right.aliases, rows, counts)

    def aggregation(self, aliases, body, risky):
        rng = self.rng
        safe = Expressions(rng, aliases)
        groups = [safe.group() for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3]))]
        outputs = [shown for _, shown in groups if shown]
        outputs += [Expressions(rng, aliases, risky).aggregate() for _ in range(rng.randint(1, 4))]
        sql = f"SELECT {', '.join(outputs)} {body}"
        if groups:
            sql += " GROUP BY " + ", ".join(expression for expression, _ in groups)
        if self.chance(0.15):
            sql += safe.fill(rng.choice([" HAVING count(*) <cmp> 2", " HAVING sum(<int>) > 0"]))
        if groups and self.chance(0.15):
            sql += " ORDER BY count(*)"
        return sql

    def query(self):
        rng = self.rng
        scans = rng.choice([1, 1, 2, 2, 2, 2, 2, 3, 3, 4])
        aggregates = self.chance(0.55)
        tree = self.tree(scans)
        filters = [self.condition(tree.aliases)] if self.chance(0.2) else []
        if self.chance(0.1) or (scans == 1 and not (aggregates and self.chance(0.4))):
            filters.append(self.exists(tree))
        rescans = self.chance(0.06)
        if rescans:
            filters.append(f"{rng.choice(tree.aliases)}.id % 3 <> turn")
        body = f"FROM {tree.sql}" + (" WHERE " + " AND ".join(filters) if filters else "")

        risky = self.chance(0.2)
        if aggregates:
            sql = self.aggregation(tree.aliases, body, risky)
        elif self.chance(0.1):
            columns = [Expressions(rng, tree.aliases).fill(rng.choice(DISTINCT)) for _ in range(2)]
            sql = f"SELECT DISTINCT {', '.join(columns)} {body}"
        else:
            expressions = Expressions(rng, tree.aliases, risky)
            outputs = [expressions.output() for _ in range(rng.randint(1, 5))]
            sql = f"SELECT {', '.join(outputs)} {body}"
        if rescans:
            sql = f"SELECT * FROM generate_series(0, 2) turn, LATERAL ({sql} OFFSET 0) each_turn"
        return Query(sql, make_settings(rng), risky)


def make_settings(rng):
    choices = {
        "skewjoin.force": ["on"] * 15 + ["off"],
        "skewjoin.strategy": ["auto", "auto", *STRATEGIES],
        "skewjoin.preaggregate": ["on", "on", "on", "off"],
        "skewjoin.partitions": [0, 0, 0, 0, 1, 3, 8, 200],
        "skewjoin.salt": [0, 0, 0, 1, 2, 9],
        "skewjoin.skew_factor": [2, 2, 1, 50],
        "work_mem": ["64kB", "64kB", "64kB", "1MB", "2MB", "32MB"],
        "max_parallel_workers_per_gather": [0, 0, 0, 1, 2, 2, 3],
        "max_parallel_workers": [8, 8, 8, 8, 1, 0],
        "parallel_leader_participation": ["on", "on", "off"],
        "enable_partitionwise_join": ["off", "on"],
    }
    return {name: rng.choice(values) for name, values in choices.items()}


def make_query(rng, tables):
    while True:
        try:
            return QueryWriter(rng, tables).query()
        except TooLarge:
            continue
