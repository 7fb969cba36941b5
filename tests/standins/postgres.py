"""A real PostgreSQL cluster to throw away. Run as a module, it says whether there is a PostgreSQL to start one with."""

import asyncio
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from atende_engine.storage.postgres import open_postgres

PASSWORD = "the-password-of-the-test-cluster"


def _as_owner():
    """PostgreSQL refuses to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def programs():
    """The first folder of PostgreSQL's programs that the cluster's owner can run, or None."""
    for folder in (*os.get_exec_path(), Path(__file__).parents[2] / ".tools/conda/bin"):
        initdb = Path(folder, "initdb").resolve()
        if initdb.exists() and not subprocess.run(["test", "-x", initdb], cwd="/", **_as_owner()).returncode:
            return initdb.parent
    return None


class Cluster:
    """`with Cluster() as cluster: url = cluster.new_database()`. Only a `durable` one waits for the disk."""

    def __init__(self, *, durable=False):
        self.programs = programs()
        assert self.programs, "PostgreSQL's initdb is not on PATH"
        self._durable = durable
        self._numbers = count()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="atende-postgres-"))
        if owner := _as_owner():
            os.chown(self.folder, owner["user"], owner["group"])
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run(
            "initdb", "-D", "data", "-U", "atende", "--pwfile=password", "-A", "password", "-NE", "UTF8", "--no-locale"
        )
        settings = f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
        if not self._durable:
            settings += "fsync = off\nfull_page_writes = off\nmax_wal_size = 128MB\n"
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.write(settings)
        self.start()
        try:
            self.execute("CREATE DATABASE migrated")
            with ThreadPoolExecutor() as thread:  # The caller may have an event loop running.
                thread.submit(asyncio.run, self._migrate()).result()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "log")

    def stop(self):
        """As in a crash: with no checkpoint, and no goodbye to its clients."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def url(self, database):
        return f"postgresql://atende:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, *, migrated=True):
        """The URL of a database with no data."""
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement, url=None):
        return self._run("psql", "-XAtc", statement, url or self.url("postgres")).strip()

    def dump(self, url):
        """Everything that the database holds, as text."""
        return self._run("pg_dump", "--data-only", url)

    async def _migrate(self):
        async with open_postgres(self.url("migrated")):
            pass

    def _run(self, program, *args):
        command = [self.programs / program, *args]
        done = subprocess.run(command, cwd=self.folder, env={}, capture_output=True, text=True, **_as_owner())
        assert not done.returncode, done.stderr
        return done.stdout


if __name__ == "__main__":
    sys.exit(0 if programs() else "PostgreSQL was not found (initdb, on PATH), so the tests run on SQLite alone.")
