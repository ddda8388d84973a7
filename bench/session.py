"""Connections to PostgreSQL and DuckDB, through their command-line clients."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Settings = Mapping[str, str]
PlanNode = dict[str, Any]

END = "--end of reply--"
QUERY_CANCELED = "57014"


class BenchError(Exception):
    """A failure that the user can act on."""


class TimedOut(BenchError):
    """The statement ran past statement_timeout."""


def literal(value: object) -> str:
    """Quotes a value for SQL."""
    return "'" + str(value).replace("'", "''") + "'"


def psql_argument(value: object) -> str:
    """Quotes a value for one of psql's backslash commands."""
    return literal(str(value).replace("\\", "\\\\"))


class Client:
    """A client program that is sent commands and prints END after each reply."""

    def __init__(self, command: list[str], print_end: str) -> None:
        self.print_end = print_end
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def send(self, commands: str) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{commands}\n{self.print_end}\n")
        self.process.stdin.flush()
        reply = ""
        for line in self.process.stdout:
            if line.rstrip() == END:
                return reply.rstrip("\n")
            reply += line
        raise BenchError(f"lost the connection: {reply}")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


class Postgres(Client):
    def __init__(self, database: str) -> None:
        options = ["-XAtq", "-v", "VERBOSITY=verbose", "-v", "SHOW_CONTEXT=never"]
        super().__init__(["psql", *options, "-d", database], f"\\echo {psql_argument(END)}")

    def execute(self, sql: str) -> str:
        reply = self.send(sql)
        error = re.search(r"^(?:psql:\S* )?ERROR:  (\w{5}): (.*)", reply, re.MULTILINE)
        if error:
            raise (TimedOut if error[1] == QUERY_CANCELED else BenchError)(error[2])
        return reply

    def json(self, query: str) -> Any:
        return json.loads(self.execute(f"{query};"))

    def configure(self, settings: Settings) -> None:
        # A timeout that fires while a statement cleans up cancels the next one.
        self.send("SELECT;")
        commands = [f"SET {name} = {literal(value)};" for name, value in settings.items()]
        self.execute("RESET ALL;" + "".join(commands))

    def copy_out(self, query: str, output: Path, options: str = "") -> float:
        """Milliseconds, planning included, until the last row has arrived."""
        reply = self.execute(
            f"\\o {psql_argument(output)}\n\\timing on\n"
            f"COPY ({query}\n) TO STDOUT {options};\n\\timing off\n\\o"
        )
        return float(re.findall(r"Time: ([\d.,]+) ms", reply)[-1].replace(",", "."))

    def plan(self, query: str, settings: Settings, analyze: bool = False) -> PlanNode:
        self.configure(settings)
        options = "ANALYZE, BUFFERS, TIMING OFF, " if analyze else ""
        root: PlanNode = self.json(f"EXPLAIN ({options}FORMAT JSON) {query}\n")[0]["Plan"]
        return root


def walk(node: PlanNode) -> Iterator[PlanNode]:
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


class DuckDB(Client):
    def __init__(self, program: str, database: Path) -> None:
        super().__init__([program, "-batch", "-list", "-noheader", str(database)], f".print {END}")
        self.execute("SET integer_division = true; SET autoinstall_known_extensions = false;")

    def execute(self, sql: str) -> str:
        reply = self.send(sql)
        if "Error:" in reply:
            raise BenchError(f"DuckDB: {reply.strip().splitlines()[0]}")
        return reply
