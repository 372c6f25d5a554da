"""What tests and benchmarks share: connections, private servers and the simulator."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import psycopg2
import psycopg2.extras

PROJECT = Path(__file__).resolve().parent.parent
REAL_DATA = PROJECT.parent / "shared" / "data"
BLOCKED = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def eventually(attempt):
    """The first true result. A server that is not yet up is no error."""
    for _ in range(6000):
        with contextlib.suppress(psycopg2.OperationalError):
            if result := attempt():
                return result
        time.sleep(0.01)
    raise TimeoutError


class Database:
    """One autocommitting connection."""

    def __init__(self, name="postgres", **options):
        self.name = name
        self.options = options
        self.connection = psycopg2.connect(dbname=name, **options)
        self.connection.autocommit = True

    def rows(self, sql, *arguments):
        """Runs a statement; its rows, if any, come back as named tuples."""
        with self.connection.cursor(cursor_factory=psycopg2.extras.NamedTupleCursor) as cursor:
            cursor.execute(sql, arguments or None)
            return cursor.fetchall() if cursor.description else None

    run = rows

    def row(self, sql, *arguments):
        (only,) = self.rows(sql, *arguments)
        return only

    def value(self, sql, *arguments):
        (only,) = self.row(sql, *arguments)
        return only

    def wait_for(self, sql, *arguments):
        """The rows of a statement, once it has any."""
        return eventually(lambda: self.rows(sql, *arguments))

    def vacate(self, name):
        """Ends a database's sessions. CREATE and DROP DATABASE would wait only five seconds for them to go."""
        self.wait_for("SELECT 1 FROM pg_stat_activity WHERE datname = %s HAVING count(pg_terminate_backend(pid)) = 0",
                      name)

    def another(self, **options):
        """A second connection to the same database."""
        return Database(self.name, **{**self.options, **options})

    def close(self):
        self.connection.close()


class Server:
    """A further private server, for tests that restart, crash or copy one."""

    def __init__(self, pg_config=None, **settings):
        self.environment = {**os.environ, "PG_CONFIG": pg_config} if pg_config else None
        self.folder = Path(self._tool("create").strip())
        self.configure(**{"fsync": "off", "autovacuum": "off", **settings})

    def _tool(self, *arguments):
        command = [PROJECT / "tools" / "server", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=self.environment).stdout

    def configure(self, **settings):
        self.port = settings.get("port", getattr(self, "port", 5432))
        with open(self.folder / "data" / "postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self._tool("start", self.folder)
        return self

    def stop(self, mode="fast"):
        self._tool("stop", self.folder, mode)

    def run(self, program, *arguments):
        return self._tool("run", self.folder, program, *arguments)

    def connect(self, name="postgres", **options):
        return Database(name, host=str(self.folder), port=self.port, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tool("remove", self.folder)


def simulate(folder, *options):
    """Writes a simulated account's exports into the folder."""
    command = [PROJECT / "build" / "simulate", "--out", folder, *map(str, options)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder
