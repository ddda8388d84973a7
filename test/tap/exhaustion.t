#!/usr/bin/env python3
"""A full disk and a full /dev/shm end in the ordinary error, and 64 MB of /dev/shm is enough.

The test mounts small file systems in a mount namespace of its own, which ends with it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import Session, Tap, server
from support.faults import JOIN, SERVER_SETTINGS, TABLES_SQL, Watch

DISK_FULL = "53100"
AS_USER = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
UNSHARE = ["unshare", "--mount", "--propagation=private", *AS_USER]
MOUNT = ["mount", "-t", "tmpfs", "tmpfs"]


def enter_namespace():
    trial = [*UNSHARE, *MOUNT, "/dev/shm"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        print("1..0 # SKIP private mounts are not permitted here")
        sys.exit()
    os.execvp("unshare", [*UNSHARE, sys.executable, __file__, "--inside"])


def squeeze(session, watch, folder, name):
    """Give the join more and more room, so that it runs out in each phase and at last succeeds."""
    want = session.call("stock_outcome", JOIN)
    outcomes = []
    while want not in outcomes and len(outcomes) < 20:
        room = int(600 * 1.6 ** len(outcomes))
        size = shutil.disk_usage(folder).used // 1024 + room
        subprocess.run(["mount", "-o", f"remount,size={size}k", folder], check=True)
        outcomes.append(session.call("outcome", JOIN))
        subprocess.run(["mount", "-o", "remount,size=64m", folder], check=True)
        ordinary = outcomes[-1] == want or outcomes[-1].startswith(f"ERROR {DISK_FULL}")
        watch.check(session, ordinary or outcomes[-1], True, f"{name} with {room} kB free")
    tap.ok(len(outcomes) > 2 and want in outcomes, f"{name} runs out, then suffices", outcomes)


if sys.argv[1:] != ["--inside"]:
    enter_namespace()

tap = Tap()
subprocess.run([*MOUNT, "-o", "size=64m", "/dev/shm"], check=True)
with server(*SERVER_SETTINGS) as host, Session(host) as observer, Session(host) as session:
    temporary = Path(host, "data/base/pgsql_tmp")
    temporary.mkdir()
    subprocess.run([*MOUNT, "-o", "size=64m", temporary], check=True)
    observer.install_helpers()
    observer.run(TABLES_SQL)
    watch = Watch(tap, host, observer, session, "/dev/shm")

    squeeze(session, watch, temporary, "the workers' disk")
    session.run("CALL use_workers(0)")
    squeeze(session, watch, temporary, "one process's disk")
    session.run("CALL use_workers(2); CALL use_memory('64MB')")
    squeeze(session, watch, "/dev/shm", "shared memory")

    subprocess.run(["umount", temporary], check=True)
    temporary.rmdir()
    session.run(
        """
        RESET ALL;
        SET skewjoin.force = on;
        CREATE UNLOGGED TABLE large AS
        SELECT g AS k, repeat('l', 200) || g AS note FROM generate_series(1, 400000) g;
        ANALYZE large"""
    )
    node = session.node("SELECT max(a.note || b.note) FROM large a FULL JOIN large b USING (k)")
    tap.ok(node.get("Workers"), "at default settings, workers join 170 MB in a 64 MB /dev/shm")
tap.done()
