"""A coordinator's pull of the month, over a Unix socket: all of it, nothing, and one day."""

from harness import SERVER

PULL = "SELECT * FROM snowcost.pull_shard('shard')"


def run(bench):
    shard, coordinator = bench.ledger(), bench.database("coordinator")
    coordinator.run("""CREATE EXTENSION postgres_fdw;
                       CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %s, dbname 'ledger');
                       CREATE USER MAPPING FOR CURRENT_USER SERVER shard""", str(SERVER))
    entries = shard.value("SELECT sum(cardinality(fingerprints)) FROM snowcost_internal.pattern_rollups")
    bench.note(f"first pull, of {entries:,} pattern-days", f"{bench.time(coordinator, PULL, repeat=1):.2f} s")
    bench.note("a pull with no change", f"{bench.time(coordinator, PULL):.2f} s")
    shard.run("""INSERT INTO snowcost_internal.stale_days
                 SELECT account_id, max(usage_date) FROM snowcost_internal.ledger_days WHERE queries > 0 GROUP BY 1;
                 SELECT snowcost.refresh()""")
    bench.note("a pull of one day", f"{bench.time(coordinator, PULL, repeat=1):.2f} s")
    size = "SELECT pg_size_pretty(pg_database_size(current_database()))"
    bench.note("databases", f"coordinator {coordinator.value(size)}, shard {shard.value(size)}")
    shard.close()
    coordinator.close()
    bench.drop("coordinator")
