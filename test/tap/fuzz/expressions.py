"""Random expressions and aggregates whose value does not depend on the plan.

A plan is free to evaluate a filter on more rows or fewer, so filters use only the
forms that cannot fail.  The risky forms appear where exactly the result's rows
reach them.  In a form, <type> is an expression and <.name> a column.
"""

import re

LEAVES = {
    "int": ["<.s>", "<.i>", "<.i>", "<.at>", "<.id>", "<.k>", "<small>"],
    "wide": ["<.xs>", "<.xi>", "<.xl>", "<.xl>", "<.xi>", "2147483647", "(-1)"],
    "float": ["<.f>", "<.f>", "<.r>", "2.5::float8"],
    "numeric": ["<.n>", "<.n>", "<.xn>", "1.50", "0.001"],
    "text": ["<.t>", "<.t>", "<.v>", "'v1'::text"],
    "date": ["<.d>", "<.d>", "date '2024-02-29'"],
    "time": ["<.ts>", "<.ts>", "<.tz>", "timestamp '2024-03-01 12:00'"],
    "bool": ["<.b>", "(<.i> <cmp> <small>)", "(<.s> <cmp> <.s>)", "(<.t> <> <.t>)"],
}
WORDS = {
    "small": ["0", "1", "2", "3", "7", "(-5)", "50"],
    "cmp": ["=", "<>", "<", "<=", ">", ">=", "<>", "<", ">"],
    "less": ["<", "<="],
    "more": [">", ">="],
    "sign": ["+", "-"],
    "op": ["+", "-", "*", "/"],
    "bit": ["&", "|", "#"],
    "not": ["", "NOT"],
    "extreme": ["min", "max"],
    "total": ["sum", "sum", "avg"],
    "span": [f"interval '{span}'" for span in ["90 minutes", "1 day", "1 month", "-2 hours"]],
}
FOR_EVERY_TYPE = [
    "coalesce(<@>, <@>)",
    "CASE WHEN <bool> THEN <@> ELSE <@> END",
    "CASE WHEN <bool> THEN <@> WHEN <bool> THEN <@> END",
    "CASE <.s> WHEN 1 THEN <@> WHEN 2 THEN NULL ELSE <@> END",
    "nullif(<@>, <@>)",
    "greatest(<@>, <@>)",
]
SAFE = {
    "int": [
        "<int> <sign> <int>",
        "<int> % 100 * (<int> % 100)",
        "<.s> * <.s>",
        "<int> <bit> <int>",
        "<int> / 3",
        "<int> / nullif(<int>, 0)",
        "- <int>",
        "~ <int>",
        "abs(<int>)",
        "<int> >> 2",
        "<int>::bigint",
        "<bool>::int",
        "length(<text>)",
        "octet_length(<.pad>)",
        "(<wide> % 1000)::int",
    ],
    "wide": ["<wide> <bit> <wide>", "<wide> / 2", "<wide> % 7", "<wide> << 3", "<wide>::bigint"],
    "float": ["<float> <sign> <float>", "<float> * <float>", "<float> / 4", "<int>::float8"],
    "numeric": [
        "<numeric> <sign> <numeric>",
        "<numeric> * <numeric>",
        "<numeric> * <int>",
        "<numeric> * (1 - <.n>)",
        "<numeric> / 3",
        "- <numeric>",
        "abs(<numeric>)",
        "round(<numeric>, 1)",
        "<wide>::numeric",
        "extract(year FROM <date>)",
    ],
    "text": ["<text> || <text>", "upper(<text>)", "left(<text>, 2)", "<int>::text"],
    "date": ["<date> <sign> (<int> % 50)::int", "<time>::date"],
    "time": ["<time> <sign> <span>", "<date> + <span>", "date_trunc('day', <time>)"],
    "bool": [
        *(f"<{kind}> <cmp> <{kind}>" for kind in LEAVES),
        *(f"<{kind}> IS <not> NULL" for kind in ["int", "numeric", "text"]),
        "<int> <cmp> <wide>",
        "<int> <cmp> <numeric>",
        "<float> <cmp> <.xf>",
        "<date> <cmp> <time>",
        "<bool> AND <bool>",
        "<bool> OR <bool>",
        "<bool> OR <bool>",
        "NOT <bool>",
        "<bool> IS <not> TRUE",
        "<int> IS <not> DISTINCT FROM <int>",
        "<int> <not> BETWEEN <int> AND <int>",
        "<int> <not> IN (<small>, <small>, <int>)",
        "<int> <not> IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, -1)",
        "<int> <not> IN (1, 2, NULL)",
        "<text> <not> IN ('v1', 'v2', '', 'é')",
        "<text> <cmp> <text> COLLATE english",
        "<text> <not> LIKE 'v1%'",
        "<text> <not> LIKE '%b_'",
    ],
}
RISKY = {
    "int": ["<int> / <int>", "<int> % <int>", "<wide>::int", "<float>::int", "<date> - <date>"],
    "wide": [
        "<wide> <op> <wide>",
        "<wide> <op> <int>",
        "- <wide>",
        "abs(<wide>)",
        "<numeric>::int8",
    ],
    "float": ["<.xf> <op> <float>", "<float> / <float>", "<.xf>::real"],
    "numeric": ["<numeric> / <numeric>", "<numeric>::numeric(7, 1)", "<float>::numeric"],
}

# Equal values may be spelt differently (0 and -0, 1.0 and 1.00), so these keep one
# spelling.  Float sums take only values that add up without rounding.
AGGREGATES = [
    *["count(*)@"] * 4,
    *["<total>(<int>)@", "<total>(<wide>)@", "<total>(<numeric>)@", "<total>(<.n>)@"] * 2,
    *(f"count(<{kind}>)@" for kind in ["int", "text", ".kt"]),
    *(f"<extreme>(<{kind}>)@" for kind in ["int", "wide", "text", "date", "time", ".pad"]),
    "<extreme>(<.t> COLLATE english)@",
    "<extreme>(<float>)@ + 0",
    "trim_scale(<extreme>(<numeric>)@)",
    "<total>(<.f>)@ + 0",
    "<total>(<.f> * <.r>)@ + 0",
    "sum(sign(<.r>)::real)@ + 0",
    "bool_and(<bool>)@",
    "bool_or(<bool>)@",
]
RARE_AGGREGATES = [
    *(f"count(DISTINCT <{kind}>)@" for kind in ["int", "int", "text", "numeric", ".kt", ".id"]),
    "sum(DISTINCT <int>)@",
    "var_samp(<int>)@",
    "bit_xor(<wide>)@",
    "sum(<int> % 100 * interval '1 second')@",
    "length(string_agg(<.t>, ',')@)",
    "percentile_disc(0.5) WITHIN GROUP (ORDER BY <int>)@",
]

# A grouping expression, and how to show it; None leaves it out of the select list.
GROUPS = [
    *((f"<.{column}>", "@") for column in ["s", "s", "t", "t", "b", "k", "j", "id", "d", "v", "n"]),
    *((f"<.{column}>", None) for column in ["kt", "jt", "s"]),
    ("<.pad>", "@"),
    ("<.f>", "@ + 0"),
    ("<.xn>", "trim_scale(@)"),
    ("<int> + <.s>", "@"),
    ("<bool> OR <.b>", "@"),
]

# Conditions between a row of {a} and one of {b}.
RANGES = [
    "{b}.at BETWEEN {a}.at - 300 AND {a}.at",
    "{b}.at <more> {a}.at AND {b}.at <less> {a}.at + <small>",
    "{b}.at <less> {a}.at",
    "{b}.xl <more> {a}.xi",
    "{b}.xl <less> {a}.xl AND {b}.xl <more> {a}.i",
    "{b}.i <more> {a}.s AND {b}.at <less> {a}.at",
    "{b}.ts BETWEEN {a}.ts - <span> AND {a}.ts",
    "{b}.tz <more> {a}.tz AND {b}.tz <less> {a}.tz + <span>",
    "{b}.d BETWEEN {a}.d - 3 AND {a}.d + 3",
    "{b}.d <less> {a}.ts",
    "{b}.ts <more> {a}.tz",
    "{b}.f BETWEEN {a}.f - 5 AND {a}.f",
    "{b}.n <less> {a}.n",
]


class Expressions:
    """Writes expressions over the columns of some table aliases."""

    def __init__(self, rng, aliases, risky=False):
        self.rng = rng
        self.aliases = aliases
        self.risky = risky

    def fill(self, form, depth=2):
        return re.sub(r"<(\.?[a-z]+)>", lambda hole: self.pick(hole[1], depth), form)

    def pick(self, kind, depth):
        rng = self.rng
        if kind.startswith("."):
            return rng.choice(self.aliases) + kind
        if kind in WORDS:
            return rng.choice(WORDS[kind])
        if depth == 0 or rng.random() < 0.4:
            return self.fill(rng.choice(LEAVES[kind]), 0)
        if self.risky and kind in RISKY and rng.random() < 0.4:
            forms = RISKY[kind]
        else:
            forms = FOR_EVERY_TYPE if rng.random() < 0.2 else SAFE[kind]
        return "(" + self.fill(rng.choice(forms).replace("@", kind), depth - 1) + ")"

    def condition(self):
        """One that mentions a column, and so is not folded away."""
        while not re.search(r"[a-z]\d+\.", text := self.fill("<bool>", 3)):
            pass
        return text

    def output(self):
        rng = self.rng
        column = f"<.{rng.choice(['id', 'k', 'kt', 'jt', 'pad', 'pad', 'xn', 'f', 't', 'tz'])}>"
        return self.fill(column if rng.random() < 0.7 else f"<{rng.choice(list(LEAVES))}>")

    def aggregate(self):
        rng = self.rng
        # Arguments from one table are what pre-aggregation looks for.
        source = self.aliases if rng.random() < 0.3 else [rng.choice(self.aliases)]
        form = rng.choice(RARE_AGGREGATES if rng.random() < 0.08 else AGGREGATES)
        only = " FILTER (WHERE <bool>)" if rng.random() < 0.2 else ""
        return Expressions(rng, source, self.risky).fill(form.replace("@", only))

    def group(self):
        form, shown = self.rng.choice(GROUPS)
        expression = f"({self.fill(form, 1)})"
        return expression, shown and shown.replace("@", expression)
