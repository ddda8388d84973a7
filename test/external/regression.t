#!/usr/bin/env python3
"""PostgreSQL's own regression suite, with every join forced through the node.

The output may differ from the expected files only in the text of plans and in the order of
rows that their query does not order.  The unedited differences go to build/regression.diffs.
"""

import difflib
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from support import ROOT, Tap, server

# A statement as psql echoes it, and the table that it returned.
TABLE = re.compile(r"^(?P<header> .*\n)---[-+]*\n(?P<rows>(?: .*\n)*)\(\d+ rows?\)\n", re.M)
# Functions that read figures out of a plan, or raise it as a message.
READS_PLAN = re.compile(r"QUERY PLAN|explain|hash_join_batches", re.I)
RAISED_PLAN = re.compile(r"^INFO: .*\n  Output: .*\n(?:  .*\n)*", re.M)


def pg_config(option):
    """The installed server's answer, since the sandbox's image has no headers."""
    answer = subprocess.check_output(["pg_config", option], text=True).strip()
    return answer.removeprefix(os.environ["SANDBOX"] + "/image")


def run_suite(suite, host):
    """Returns the folder of results."""
    output = Path(host, "regress")
    (output / "results").mkdir(parents=True)
    owner = Path(host).stat().st_uid  # the server writes there too
    os.chown(output / "results", owner, -1)
    for library in ["refint.so", "autoinc.so"]:
        shutil.copy(Path(pg_config("--pkglibdir"), library), output)
    includes = [f"-I{pg_config('--includedir-server')}", *shlex.split(pg_config("--cppflags"))]
    compiler = ["cc", "-shared", "-fPIC", *includes]
    subprocess.run([*compiler, suite / "regress.c", "-o", output / "regress.so"], check=True)

    pg_regress = Path(pg_config("--pgxs")).parents[1] / "test/regress/pg_regress"
    options = [f"--inputdir={suite}", f"--outputdir={output}", f"--dlpath={output}"]
    options += [f"--host={host}", "--bindir=", f"--schedule={suite}/parallel_schedule"]
    subprocess.run([pg_regress, *options, "--max-connections=4"], stdout=subprocess.DEVNULL)
    if (output / "regression.diffs").exists():
        shutil.copy(output / "regression.diffs", ROOT / "build")
    return output / "results"


def is_ordered(statement):
    while (flat := re.sub(r"\([^()]*\)", "", statement)) != statement:
        statement = flat
    return re.search(r"\border\s+by\b", statement, re.I)


def normalize(text):
    """Blank out plans, and sort the rows of queries that have no ORDER BY."""

    def table(match):
        before = re.sub(r"--.*", "", text[max(0, match.start() - 8000) : match.start()])
        statement = re.split(r";\s*\n(?!\$\$)(?=.*\S)", before)[-1]
        if READS_PLAN.search(match["header"] + statement):
            return "(a plan)\n"
        if is_ordered(statement):
            return match[0]
        return match["header"] + "".join(sorted(match["rows"].splitlines(keepends=True)))

    return RAISED_PLAN.sub("(a plan)\n", TABLE.sub(table, text)).splitlines()


def compare(result, suite):
    """How the result relates to the closest expected file, and what differs beyond that."""
    have = result.read_text(errors="replace")
    variants = [suite / "expected" / result.name, *suite.glob(f"expected/{result.stem}_[0-9].out")]
    wanted = [variant.read_text(errors="replace") for variant in variants]
    if have in wanted:
        return "are identical", []
    diffs = [list(difflib.unified_diff(normalize(want), normalize(have), n=8)) for want in wanted]
    return "differ in plans or unordered rows", min(diffs, key=len)


tap = Tap()
source = subprocess.check_output([ROOT / "test/external/debian-source"], text=True).strip()
suite = Path(source, "src/test/regress")
tally = Counter()
with server("skewjoin.force=on", "max_prepared_transactions=2") as host:
    for result in sorted(run_suite(suite, host).glob("*.out")):
        verdict, diff = compare(result, suite)
        tap.ok(not diff, result.stem, "\n".join(diff[:60]))
        tally[verdict] += not diff
        tally["nodes"] += result.read_text(errors="replace").count("Custom Scan (Skew")
tap.ok((nodes := tally.pop("nodes")) > 0, f"the plans shown have {nodes} of our nodes")
print("#", ", ".join(f"{count} files {verdict}" for verdict, count in tally.items()))
tap.done()
