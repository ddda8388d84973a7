"""What the TAP executables share: psql sessions, further servers and TAP output."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
STRATEGIES = ["auto", "broadcast", "shuffle", "isolate", "salt", "adaptive"]
END_OF_REPLY = "-- end of reply --"
CONNECTION_LOST = "08006"
CRASH_REPORT = re.compile(
    r".*(?:TRAP:|runtime error:|Sanitizer:|terminated by signal)(?:.*\n){1,12}"
)


def literal(text):
    return "'" + text.replace("'", "''") + "'"


class SqlError(Exception):
    def __init__(self, sqlstate, message):
        super().__init__(f"ERROR {sqlstate}: {message}")
        self.sqlstate = sqlstate


class Session:
    """A connection to this test's database, or to the host of a further server.

    Several can work at once, through send() and then reply().
    """

    def __init__(self, host=None):
        self.stderr = tempfile.TemporaryFile("a+")
        self.psql = subprocess.Popen(
            ["psql", "-XAtq", *(["-h", host, "-d", "postgres"] if host else [])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            encoding="utf-8",
            env={**os.environ, "PGCLIENTENCODING": "UTF8"},
        )
        self.pid = int(self.run("SELECT pg_backend_pid()"))

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.psql.terminate()
        with contextlib.suppress(BrokenPipeError):
            self.psql.communicate()
        self.stderr.close()

    def install_helpers(self):
        self.run("CREATE EXTENSION IF NOT EXISTS skewjoin")
        self.run((ROOT / "test/helpers.sql").read_text())
        self.messages()

    def send(self, sql):
        self.psql.stdin.write(
            f"\\set LAST_ERROR_SQLSTATE 00000\n{sql}\n;\n"
            f"\\echo {END_OF_REPLY} :LAST_ERROR_SQLSTATE :LAST_ERROR_MESSAGE\n"
        )
        self.psql.stdin.flush()

    def reply(self):
        """What the statements printed; raises the last error among them."""
        lines = []
        for line in self.psql.stdout:
            if line.startswith(END_OF_REPLY):
                sqlstate, _, message = line[len(END_OF_REPLY) :].strip().partition(" ")
                if sqlstate != "00000":
                    raise SqlError(sqlstate, message)
                return "".join(lines).strip()
            lines.append(line)
        raise SqlError(CONNECTION_LOST, self.messages()[-500:])

    def run(self, sql):
        self.send(sql)
        return self.reply()

    def error(self, sql=None):
        """The SQLSTATE of the statement, or else of the one already sent; None for success."""
        if sql:
            self.send(sql)
        try:
            self.reply()
        except SqlError as error:
            return error.sqlstate
        return None

    def messages(self):
        """The notices, warnings and errors since the last call."""
        self.stderr.seek(0)
        text = self.stderr.read()
        self.stderr.truncate(0)
        return text

    def call(self, function, *arguments):
        """Call a function of helpers.sql with text arguments."""
        return self.run(f"SELECT {function}({', '.join(map(literal, arguments))})")

    def node(self, query, provider="SkewJoin"):
        return json.loads(self.call("node_of", query, provider) or "{}")

    def wait_for(self, condition, seconds=60):
        """Poll until a query returns something other than false or no row, and return that."""
        deadline = time.monotonic() + seconds
        while (answer := self.run(condition)) in ("", "f"):
            if time.monotonic() > deadline:
                raise TimeoutError(condition)
            time.sleep(0.005)
        return answer


@contextlib.contextmanager
def server(*settings, standby_of=None):
    """The host of a further server, given NAME=VALUE settings."""
    cluster = ROOT / "scripts/cluster"
    action = ["standby", standby_of] if standby_of else ["start"]
    host = subprocess.check_output([cluster, *action, *settings], text=True).strip()
    try:
        yield host
    finally:
        subprocess.run([cluster, "stop", host], check=True)
        for report in CRASH_REPORT.findall(Path(host, "log").read_text(errors="replace")):
            print(report, file=sys.stderr)


class Tap:
    def __init__(self):
        self.count = 0
        self.failures = 0

    def ok(self, passed, description, detail=""):
        self.count += 1
        print(f"{'ok' if passed else 'not ok'} {self.count} - {description}", flush=True)
        if not passed:
            self.failures += 1
            for line in f"Failed: {description}\n{detail}".splitlines():
                print("#", line, file=sys.stderr, flush=True)

    def equal(self, have, want, description):
        self.ok(have == want, description, f"have: {have}\nwant: {want}")

    def at_most(self, have, limit, description):
        self.ok(have <= limit, f"{description} ({have:g}, limit {limit:g})")

    def skip(self, reason):
        self.ok(True, f"# SKIP {reason}")

    def done(self):
        print(f"1..{self.count}")
        sys.exit(1 if self.failures else 0)
