"""Dumps, pg_upgrade and standbys keep every row and right, and give the same reports."""

import os
import shutil
import subprocess

import psycopg2.errors
import pytest

from conftest import copy_of, readable_folder
from ledger_state import answers, differing, fill, relations, small_account, stored
from support import PROJECT, Server

GUARD = "snowcost_internal.all_loaded_data_and_rules"
LEVELS = "viewer", "analyst", "loader"
ROLES = f"dump_{os.getpid()}_"
NEWER = os.environ.get("NEWER_PG_CONFIG")
needs_newer = pytest.mark.skipif(not NEWER, reason="NEWER_PG_CONFIG is not set")


def rights(db):
    return db.rows("""
        SELECT rolname, format('%%s.%%s', attrelid::regclass, attname), privilege
        FROM pg_roles, pg_attribute JOIN pg_class ON pg_class.oid = attrelid,
             unnest('{SELECT,INSERT,UPDATE}'::text[]) AS privilege
        WHERE rolname = ANY (%s) AND relnamespace::regnamespace::text LIKE 'snowcost%%' AND relkind IN ('r', 'v')
          AND attnum > 0 AND has_column_privilege(pg_roles.oid, attrelid, attnum, privilege)
        UNION ALL
        SELECT rolname, proname, 'EXECUTE' FROM pg_roles, pg_proc
        WHERE rolname = ANY (%s) AND prosecdef AND has_function_privilege(pg_roles.oid, pg_proc.oid, 'EXECUTE')
        ORDER BY 1, 2, 3""", *[[ROLES + name for name in (*LEVELS, "owner", "stranger")]] * 2)


def create_roles(db):
    for name in *LEVELS, "owner", "stranger":
        db.run(f"CREATE ROLE {ROLES}{name} LOGIN")
    db.run(f"CREATE ROLE {ROLES}backup LOGIN IN ROLE pg_read_all_data")


def prepare_restore(db):
    db.run("CREATE EXTENSION snowcost; SELECT snowcost.hand_over(%s)", ROLES + "owner")


class Original:
    """A database in use, with loaded days that await a refresh, and what it held."""

    def __init__(self, db, exports):
        self.db = db
        create_roles(db)
        db.run("SELECT snowcost.hand_over(%s)", ROLES + "owner")
        for level in LEVELS:
            db.run("SELECT snowcost.grant_access(%s, %s)", ROLES + level, level)
        fill(db, exports)
        db.run("SELECT snowcost.drop_detail('2025-05-02'), snowcost.forget('A', '2025-05-20', '2025-05-21')")
        db.run("CREATE MATERIALIZED VIEW public.by_user AS SELECT * FROM snowcost.cost_by('user')")
        db.run(f"ALTER MATERIALIZED VIEW public.by_user OWNER TO {ROLES}owner")
        self.stored, self.answers, self.rights = stored(db), answers(db), rights(db)
        self.by_user = db.rows("SELECT value, queries FROM public.by_user ORDER BY 1")

    def check(self, copy, reports=True):
        assert differing(stored(copy), self.stored) == []
        assert rights(copy) == self.rights
        assert copy.rows("SELECT value, queries FROM public.by_user ORDER BY 1") == self.by_user
        if reports:
            assert differing(answers(copy), self.answers) == []

    def check_and_use(self, copy, reports=True):
        self.check(copy, reports)
        with pytest.raises(psycopg2.errors.DependentObjectsStillExist, match=GUARD):
            copy.run("DROP EXTENSION snowcost")
        # A sequence that had started again would collide.
        loader = copy.another(user=ROLES + "loader")
        loader.run("INSERT INTO snowcost.team_rules (team) VALUES ('New')")
        loader.run("INSERT INTO snowcost.source_rules (source, field) VALUES ('new', 'metadata.new')")
        loader.run("CREATE TEMP VIEW stages AS SELECT '2025-05-01' AS usage_date, 1 AS average_stage_bytes")
        loader.run("SELECT snowcost.load_table('stages', account => 'B')")
        assert loader.value("SELECT snowcost.refresh()") > 30


@pytest.fixture(scope="module")
def exports():
    with readable_folder() as path:
        yield small_account(path)


@pytest.fixture(scope="module")
def original(empty_template, exports):
    with copy_of(empty_template) as database:
        yield Original(database, exports)


@pytest.fixture
def primary(exports):
    """The same on a server of its own."""
    with Server() as server:
        db = server.start().connect()
        db.run("CREATE EXTENSION snowcost")
        yield server, Original(db, exports)


@pytest.fixture(scope="module")
def newer_server(tmp_path_factory):
    """Makes servers of the newer version. They build in a copy of the source, to leave this build as it is."""
    source = tmp_path_factory.mktemp("newer") / "source"
    shutil.copytree(PROJECT, source, ignore=shutil.ignore_patterns(".git", "build", "*.o", "*.so"))
    environment = {**os.environ, "PG_CONFIG": NEWER, "COPT": "-O0", "MAKEFLAGS": "-j2"}

    class NewerServer(Server):
        def _tool(self, *arguments):
            return run(source / "tools" / "server", *arguments, env=environment)

    return NewerServer


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_table_and_sequence_is_marked_for_dumps(db):
    marked = db.value("SELECT extconfig::regclass[]::text[] FROM pg_extension WHERE extname = 'snowcost'")
    assert sorted(marked) == sorted(relations(db, "r") + relations(db, "S"))
    assert {count for count, _ in stored(db).values()} == {0}, "seeded rows would collide on restore"
    assert relations(db, "m") + relations(db, "p") == []


@pytest.mark.parametrize("form", ["plain", "custom", "directory"])
def test_dump_and_restore(original, tmp_path, form):
    dump = tmp_path / "dump"
    jobs = ["--jobs=3"] if form == "directory" else []
    run("pg_dump", "--format", form, "--no-sync", "--compress=0", "--file", dump, *jobs,
        "--username", ROLES + "backup" if form == "custom" else "postgres", original.db.name)
    with copy_of("template0") as copy:
        prepare_restore(copy)
        if form == "plain":
            run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", dump, copy.name)
        else:
            run("pg_restore", "--exit-on-error", "--dbname", copy.name, *jobs, dump)
        original.check_and_use(copy, reports=form == "plain")
        if form == "custom":
            # This makes the extension anew, and so gives the tables to whoever restores.
            run("pg_restore", "--exit-on-error", "--clean", "--no-owner", "--dbname", copy.name, dump)
            assert differing(stored(copy), original.stored) == []


@needs_newer
def test_restore_into_a_newer_version(original, newer_server, tmp_path):
    with newer_server() as newer:
        copy = newer.start().connect()
        create_roles(copy)
        prepare_restore(copy)
        run("pg_dump", "-Fc", "--no-sync", "--file", tmp_path / "dump", original.db.name)
        run(newer.folder / "bin" / "pg_restore", "--exit-on-error", "--jobs=2", "--host", newer.folder,
            "--dbname", copy.name, tmp_path / "dump")
        assert copy.connection.server_version > original.db.connection.server_version
        original.check_and_use(copy)


def test_a_standby_gives_every_report(primary):
    server, original = primary
    with Server() as standby:
        shutil.rmtree(standby.folder / "data")
        standby.run("pg_basebackup", "--host", server.folder, "--pgdata=data", "--write-recovery-conf",
                    "--checkpoint=fast", "--no-sync")
        standby.configure(unix_socket_directories=standby.folder)
        copy = standby.start().connect()
        assert copy.value("SELECT pg_is_in_recovery()")
        original.check(copy)
        with pytest.raises(psycopg2.errors.ReadOnlySqlTransaction):
            copy.run("SELECT snowcost.refresh()")


@needs_newer
def test_pg_upgrade(primary, newer_server):
    server, original = primary
    checksums = original.db.value("SHOW data_checksums") == "on"
    with newer_server() as newer:
        server.stop()
        # pg_upgrade wants the same on both sides, and the default has changed.
        shutil.rmtree(newer.folder / "data")
        newer.run("initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale",
                  "--no-sync", "--data-checksums" if checksums else "--no-data-checksums")
        newer.configure(listen_addresses="", unix_socket_directories=newer.folder, timezone="UTC", fsync="off")
        newer.run("pg_upgrade", "--old-bindir", server.folder / "bin", "--old-datadir", server.folder / "data",
                  "--new-bindir", newer.folder / "bin", "--new-datadir", newer.folder / "data", "--no-sync")
        copy = newer.start().connect()
        newer.run("vacuumdb", "--host", newer.folder, "--analyze-only", "--quiet")
        original.check_and_use(copy)


@pytest.mark.parametrize("first_write", [
    "SELECT snowcost.configure('credit_price', 3)", "INSERT INTO snowcost.prices (price) VALUES (3)",
    "INSERT INTO snowcost.team_rules (team) VALUES ('All')",
    "INSERT INTO snowcost.source_rules (source, field) VALUES ('any', 'user_name')"])
def test_dropping_data_takes_a_deliberate_step(db, first_write):
    db.run("BEGIN; DROP EXTENSION snowcost; ROLLBACK")
    db.run(first_write)
    with pytest.raises(psycopg2.errors.DependentObjectsStillExist, match=GUARD):
        db.run("DROP EXTENSION snowcost")
    db.run(f"DROP VIEW {GUARD}; DROP EXTENSION snowcost")
    assert db.rows("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'snowcost%'") == []


def test_two_first_writers_do_not_wait_for_each_other(db):
    other = db.another(options="-c lock_timeout=5s")
    db.run("BEGIN; INSERT INTO snowcost.prices (price) VALUES (3)")
    other.run("INSERT INTO snowcost.team_rules (team) VALUES ('All')")
    db.run("COMMIT")
    assert other.value("SELECT to_regclass(%s) IS NOT NULL", GUARD)
