"""A real PostgreSQL cluster to throw away. Run as a module, it says whether there is a PostgreSQL to start one with."""

import asyncio
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from atende_engine.storage.postgres import open_postgres
from tests.e2e.harness import eventually, free_port, is_listening, tool
from tests.standins.certificates import serving_as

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
    """`with Cluster() as cluster: url = cluster.new_database()`. Only a `durable` one waits for the disk.

    With `tls`, its `certificate` is for 127.0.0.1 and is its own authority.
    """

    def __init__(self, *, durable=False, tls=False):
        self.programs = programs()
        assert self.programs, "PostgreSQL's initdb is not on PATH"
        self._durable = durable
        self._tls = tls
        self._numbers = count()
        self.port = free_port()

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
        if self._tls:
            self.certificate = self.folder / "server.pem"
            serving_as("127.0.0.1", self.certificate)
            self.certificate.chmod(0o600)
            shutil.chown(self.certificate, self.folder.stat().st_uid)
            settings += f"ssl = on\nssl_cert_file = '{self.certificate}'\nssl_key_file = '{self.certificate}'\n"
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

    @contextmanager
    def behind_pgbouncer(self, url):
        """The database's URL through a real PgBouncer, which gives each transaction the next of its connections."""
        program, port = shutil.which("/usr/sbin/pgbouncer") or tool("pgbouncer"), free_port()
        (self.folder / "users").write_text(f'"atende" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        for name in ("users", "pgbouncer.ini"):
            (self.folder / name).chmod(0o644)
        with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=self.folder, **_as_owner()) as process:
            try:
                eventually(lambda: is_listening(port))
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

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
