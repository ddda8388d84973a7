#!/usr/bin/env python3
"""The inputs in test/cases, on which other joins go wrong, under every strategy."""

from support import ROOT, STRATEGIES, Session, Tap

DECLINED = {"volatile-join-condition"}
SLOW_TO_HASH = {"distinct-keys-same-hash"}  # for stock

tap = Tap()
with Session() as session:
    session.install_helpers()
    for case in sorted((ROOT / "test/cases").glob("*.sql")):
        setup, query = case.read_text().split("\n-- query\n")
        session.run("CREATE SCHEMA data; SET search_path = data, public")
        session.run(setup.replace("CREATE TABLE", "CREATE UNLOGGED TABLE"))
        session.run(f"SET enable_hashjoin = {case.stem not in SLOW_TO_HASH}")
        want = session.call("stock_outcome", query)
        session.run("RESET enable_hashjoin")
        tap.ok(not want.startswith("ERROR"), f"{case.stem} runs on stock", want)
        tap.equal(session.call("outcome", query), want, f"{case.stem} at default settings")
        for strategy in STRATEGIES:
            session.run(f"SET skewjoin.force = on; SET skewjoin.strategy = {strategy}")
            have = session.call("outcome", query), session.call("plans_node", query) == "t"
            tap.equal(have, (want, case.stem not in DECLINED), f"{case.stem} under {strategy}")
        session.run("DROP SCHEMA data CASCADE; RESET ALL")
tap.done()
