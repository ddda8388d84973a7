#!/usr/bin/env python3
"""The SQL examples of the README and the manual run, and so does the demo.

Each page is one psql session in a new database, "shop", that holds the demo's tables.
A block tagged "sql" must run without error; one tagged "pgsql" needs more than that
database and is not run.  A block tagged "output" is what the block before it prints.
"""

import os
import re
import subprocess
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:|#)([^)#]+)")
CREATE = "CREATE EXTENSION skewjoin;"
SEPARATOR = "-- next block"
tests_run = 0


def report(passed, description, details=""):
    global tests_run
    tests_run += 1
    print(f"{'ok' if passed else 'not ok'} {tests_run} - {description}")
    if not passed:
        print(re.sub(r"^", "# ", details, flags=re.MULTILINE))


def psql(database, script):
    options = ["-Xq", "-P", "footer=off", "-v", "ON_ERROR_STOP=1", "-d", database]
    return subprocess.run(["psql", *options], input=script, text=True, capture_output=True)


def run_in_shop(script):
    psql("postgres", "CREATE DATABASE shop TEMPLATE demo").check_returncode()
    run = psql("shop", script.replace(CREATE, f"DROP EXTENSION skewjoin; {CREATE}"))
    psql("postgres", "DROP DATABASE shop (FORCE)").check_returncode()
    return run


def lines_of(output):
    return "\n".join(line.rstrip() for line in output.splitlines() if line.strip())


def check_examples(page, text):
    examples, outputs = [], {}
    for tag, body in BLOCK.findall(text):
        if tag == "sql":
            examples.append(body)
        elif tag == "output":
            outputs[len(examples) - 1] = body
    if not examples:
        return

    run = run_in_shop(f"\\echo '{SEPARATOR}'\n".join(examples))
    printed = run.stdout.split(SEPARATOR)
    report(
        run.returncode == 0, f"the examples of {page} run", examples[len(printed) - 1] + run.stderr
    )
    for index, output in outputs.items():
        have = lines_of(printed[index]) if index < len(printed) else ""
        report(have == lines_of(output), f"example {index + 1} of {page} prints its output", have)


def check_links(page, text):
    broken = [link for link in LINK.findall(text) if not (page.parent / link).exists()]
    report(not broken, f"the links of {page} lead somewhere", " ".join(broken))


def check_demo():
    run = run_in_shop(Path("demo/analysis.sql").read_text())
    report(run.returncode == 0, "the demo runs", run.stderr)
    for pattern, finding in [
        (r"\| 7 +\| 320000 \| +0\.8 ", "the hot key"),
        (r"Workers Launched: [1-9].*SkewJoin.*Strategy: salt", "a salted join in workers"),
        (r"^ t +\| 400000 \| 400000 ", "the same answer"),
    ]:
        found = re.search(pattern, run.stdout, re.MULTILINE | re.DOTALL)
        report(found, f"the demo shows {finding}", run.stdout)


def main():
    host = subprocess.check_output(["scripts/cluster", "start"], text=True).strip()
    os.environ["PGHOST"] = host
    try:
        psql("postgres", "CREATE DATABASE demo").check_returncode()
        psql("demo", Path("demo/data.sql").read_text()).check_returncode()
        for page in [Path("README.md"), *sorted(Path("docs").glob("*.md"))]:
            check_examples(page, page.read_text())
            check_links(page, page.read_text())
        check_demo()
    finally:
        subprocess.run(["scripts/cluster", "stop", host])
    print(f"1..{tests_run}")


main()
