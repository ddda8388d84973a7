"""A join that spills, and a watch on what a failed query leaves behind."""

import re
from pathlib import Path

# As the server's statistics grow, they take segments for good.
SERVER_SETTINGS = ["autovacuum=off", "track_counts=off"]
TABLES_SQL = """
CREATE EXTENSION pg_buffercache;
CREATE TABLE probe AS
SELECT g AS id, CASE WHEN g % 2 = 0 THEN 1 ELSE g END AS k, repeat('p', 60) || g AS note
FROM generate_series(1, 120000) g;
CREATE TABLE build AS
SELECT g AS id, g * 3 - 2 AS k, repeat('b', 60) || g AS note FROM generate_series(1, 60000) g;
CREATE TABLE few AS SELECT * FROM build WHERE id < 99;
VACUUM ANALYZE;
"""
SESSION_SQL = "SET skewjoin.force = on; CALL use_workers(2); CALL use_memory('1MB');"
JOIN = "SELECT count(*), max(p.note || b.note) FROM probe p FULL JOIN build b USING (k)"
SMALL_JOIN = "SELECT a.id, b.note FROM few a JOIN few b USING (k)"
WORKERS = "FROM pg_stat_activity WHERE backend_type = 'parallel worker'"


class Watch:
    """Checks a server of its own, where nothing else runs."""

    def __init__(self, tap, host, observer, session, segment_folder):
        # From its first parallel query on, a connection keeps its record types in segments.
        session.run(f"{SESSION_SQL} {SMALL_JOIN}; SELECT ROW(1), ROW(1, 2), ROW(1, 2, 3, 4, 5)")
        self.tap = tap
        self.host = Path(host)
        self.observer = observer
        self.segment_folder = Path(segment_folder)
        self.segments = set(self.segment_folder.iterdir())
        self.log_read = 0
        self.small_answer = observer.call("stock_outcome", SMALL_JOIN)

    def leftovers(self):
        self.observer.wait_for(f"SELECT count(*) = 0 {WORKERS}")
        log = (self.host / "log").read_text()
        news, self.log_read = log[self.log_read :], len(log)
        pins = self.observer.run(
            """
            SELECT 'pinned page ' || relblocknumber FROM pg_buffercache WHERE pinning_backends > 0
            AND relfilenode IN (pg_relation_filenode('probe'), pg_relation_filenode('build'))"""
        )
        return [
            *(self.host / "data/base").glob("pgsql_tmp/*"),
            *set(self.segment_folder.iterdir()) - self.segments,
            *re.findall(r"(?:WARNING|PANIC|TRAP):.*", news),
            *pins.splitlines(),
        ]

    def check(self, session, have, want, description):
        """The query ended as it should, nothing is left, and the connection still joins."""
        self.tap.equal(
            (have, self.leftovers(), session.call("outcome", SMALL_JOIN)),
            (want, [], self.small_answer),
            description,
        )
