"""Workloads: folders of SQL, loaded into a database each and reused where they can be."""

import hashlib
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .report import progress
from .session import BenchError, DuckDB, Postgres, literal

BUILT_IN = Path(__file__).parent / "workloads"
SEED = 1

TABLES = """
SELECT coalesce(json_object_agg(oid::regclass, (
    SELECT string_agg(format('"%s" %s', replace(attname, '"', '""'),
                             CASE WHEN (atttypid, atttypmod) = ('numeric'::regtype, -1)
                                  THEN 'double' ELSE format_type(atttypid, atttypmod) END),
                      ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)), '{}')
FROM pg_class c WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace"""


def read_queries(path: Path) -> dict[str, str]:
    """The queries of a file in which each follows a line "-- name: NAME"."""
    parts = re.split(r"^--\s*name:\s*(.*?)\s*$", path.read_text("utf-8"), flags=re.MULTILINE)
    final_semicolon = re.compile(r";(\s|--[^\n]*)*\Z")
    return {
        name: final_semicolon.sub("", text).strip() for name, text in zip(parts[1::2], parts[2::2])
    }


@dataclass(frozen=True)
class Workload:
    folder: Path
    rows: int

    @staticmethod
    def find(name: str, rows: int) -> "Workload":
        folder = BUILT_IN / name if (BUILT_IN / name).is_dir() else Path(name).resolve()
        for file in "load.sql", "queries.sql":
            if not (folder / file).is_file():
                raise BenchError(f'workload "{name}" is not a folder with a {file}')
        if not read_queries(folder / "queries.sql"):
            raise BenchError(f'no query of workload "{name}" follows a line "-- name: NAME"')
        return Workload(folder, rows)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def scripts(self) -> list[Path]:
        files = self.folder / "schema.sql", self.folder / "load.sql"
        return [file for file in files if file.exists()]

    @property
    def is_sized(self) -> bool:
        return any(re.search(rb"(?<!:):n\b", script.read_bytes()) for script in self.scripts)

    @property
    def title(self) -> str:
        return f"{self.name}, {self.rows:,} rows" if self.is_sized else self.name

    @property
    def database(self) -> str:
        """A name that changes with the size and the scripts."""
        recipe = self.title.encode() + b"".join(script.read_bytes() for script in self.scripts)
        return "bench_" + hashlib.sha256(recipe).hexdigest()[:16]

    def queries(self) -> dict[str, str]:
        return read_queries(self.folder / "queries.sql")

    def duckdb_queries(self) -> dict[str, str]:
        dialect = self.folder / "duckdb.sql"
        return self.queries() | (read_queries(dialect) if dialect.exists() else {})

    def load(self, server: Postgres) -> None:
        """The database gets its name last, so an interrupted load is never reused."""
        progress(f"Loading {self.title}")
        started = time.monotonic()
        server.execute("DROP DATABASE IF EXISTS loading; CREATE DATABASE loading;")
        command = ["psql", "-Xq", "-d", "loading", "-v", "ON_ERROR_STOP=1"]
        command += ["-v", f"n={self.rows}", "-v", f"seed={SEED}"]
        command += ["-c", "SET skewjoin.enabled = off; SET work_mem = '512MB'"]
        command += [f"--file={script}" for script in self.scripts]
        if subprocess.run(command, cwd=self.folder, check=False).returncode:
            raise BenchError(f"could not load {self.title}")
        server.execute(f"ALTER DATABASE loading RENAME TO {self.database}; CHECKPOINT;")
        progress(f"Loaded in {time.monotonic() - started:.0f} s")

    @contextmanager
    def connect(self) -> Iterator[Postgres]:
        """A session in which the workload is loaded and cached."""
        with closing(Postgres("postgres")) as server:
            if not server.execute(f"SELECT 1 FROM pg_database WHERE datname = '{self.database}';"):
                self.load(server)
        with closing(Postgres(self.database)) as session:
            # Made anew, since a kept database may be older than the install script.
            session.execute(
                "DROP EXTENSION IF EXISTS skewjoin; CREATE EXTENSION skewjoin;"
                "CREATE EXTENSION IF NOT EXISTS pg_prewarm;"
                "SELECT pg_prewarm(oid) FROM pg_class"
                " WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i');"
            )
            # The first read after a load sets hint bits, which no contender should pay for.
            for table in session.json(TABLES):
                session.execute(f"SELECT count(*) FROM {table};")
            session.execute("CHECKPOINT;")
            yield session

    def copy_to_duckdb(self, session: Postgres, program: str, file: Path) -> None:
        progress(f"Copying {self.title} to DuckDB")
        partial, csv = file.with_suffix(".partial"), file.with_suffix(".csv")
        partial.unlink(missing_ok=True)
        session.configure({})
        with closing(DuckDB(program, partial)) as duckdb:
            for table, columns in session.json(TABLES).items():
                session.copy_out(f"TABLE {table}", csv, "(FORMAT csv)")
                duckdb.execute(
                    f"CREATE TABLE {table} ({columns}); COPY {table} FROM {literal(csv)}"
                    " (HEADER false, AUTO_DETECT false, ALLOW_QUOTED_NULLS false); CHECKPOINT;"
                )
                csv.unlink()
        partial.rename(file)
