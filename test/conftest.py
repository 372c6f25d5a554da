"""Fixtures. Each test gets its own database on the server that `make test` starts."""

import contextlib
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import REAL_DATA, Database, simulate

# The server may run as another user, and has to read what tests write.
os.umask(0o022)
serial = itertools.count()


@contextlib.contextmanager
def copy_of(template, **options):
    name = f"test_{os.getpid()}_{next(serial)}"
    with contextlib.closing(Database(**options)) as admin:
        admin.vacate(template)
        admin.run(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        with contextlib.closing(Database(name, **options)) as database:
            yield database
        admin.vacate(name)
        admin.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def readable_folder():
    with tempfile.TemporaryDirectory(dir=os.environ["PGHOST"]) as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def empty_template():
    with copy_of("template0") as database:
        database.run("CREATE EXTENSION snowcost")
        database.close()
        yield database.name


@pytest.fixture(scope="session")
def sample_exports():
    """The folder of the simulated sample. Read only."""
    with readable_folder() as path:
        yield simulate(path)


@pytest.fixture(scope="session")
def sample_template(empty_template, sample_exports):
    with copy_of(empty_template) as database:
        database.run("SELECT * FROM snowcost.load(%s)", str(sample_exports))
        database.run("SELECT snowcost.refresh()")
        database.run("ANALYZE")
        database.close()
        yield database.name


@pytest.fixture
def new_db(empty_template):
    """Makes any number of empty databases with the extension."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(copy_of(empty_template))


@pytest.fixture
def db(new_db):
    """An empty database with the extension."""
    return new_db()


@pytest.fixture
def sample(sample_template):
    """A database with the simulated sample loaded and refreshed."""
    with copy_of(sample_template) as database:
        yield database


@pytest.fixture
def folder():
    """An empty folder that the server can read."""
    with readable_folder() as path:
        yield path


@pytest.fixture
def real_data():
    """Gives a readable copy of a folder of real exports, or skips the test without them."""
    with readable_folder() as path:

        def copy(name):
            if not (REAL_DATA / name).is_dir():
                pytest.skip(f"no real data in {REAL_DATA / name}")
            shutil.copytree(REAL_DATA / name, path / name, copy_function=shutil.copyfile, dirs_exist_ok=True)
            (path / name).chmod(0o755)
            return path / name

        yield copy
