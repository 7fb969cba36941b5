"""PostgreSQL as hosts hand it out: with their URLs, over TLS, and behind a pooler."""

import asyncio

import pytest

from atende_engine.backup.backups import back_up, restore
from atende_engine.core.errors import AtendeError, Conflict, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.storage.database import NO_CUSTOMER, sql
from atende_engine.storage.postgres import open_postgres
from tests.engine.storage.test_database import add, ids
from tests.standins.postgres import Cluster
from tests.stored import sample

IS_ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def secure(postgres):
    with Cluster(tls=True) as cluster:
        yield cluster


async def first_value(url, query):
    async with open_postgres(url) as db:
        return (await db.fetch(query))[0][0]


@pytest.mark.parametrize(
    "params",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=require&connect_timeout=10&pgbouncer=true&connection_limit=1&schema=public",
        "sslmode=require&supa=base-pooler.x",
        "sslrootcert=system",
        "sslmode=verify-full&sslrootcert=system&sslnegotiation=direct",
        "sslmode=verify-full",
        "sslmode=verify-ca&sslrootcert={ca}&target_session_attrs=read-write",
        "sslmode=no-verify",
        "ssl=true&gssencmode=disable&channel_binding=prefer&keepalives=1&keepalives_idle=30&application_name=x",
    ],
)
async def test_the_urls_that_hosts_hand_out_connect_over_tls(secure, params, monkeypatch):
    if "sslnegotiation=direct" in params and int((secure.folder / "data/PG_VERSION").read_text()) < 17:
        pytest.skip("direct TLS needs PostgreSQL 17")
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.certificate))

    assert await first_value(f"{secure.url('migrated')}?{params.format(ca=secure.certificate)}", IS_ENCRYPTED)


@pytest.mark.parametrize("params", ["options=-c%20search_path%3Dloja", "schema=loja", "search_path=loja"])
async def test_a_url_may_choose_the_schema(postgres, params):
    url = postgres.new_database(migrated=False)
    postgres.execute("CREATE SCHEMA loja", url)

    assert await first_value(f"{url}?{params}", "SELECT count(*) FROM loja.versions") == 1


@pytest.mark.parametrize(
    ("host", "params", "fault"),
    [
        ("127.0.0.1", "sslmode=verify-full", r"certificate is not trusted \(self.signed"),
        ("127.0.0.1", "ssl=verify-full", "certificate is not trusted"),
        ("127.0.0.1", "ssl=requir", "sslmode"),
        ("127.0.0.1", "sslmode=require&sslrootcert=system", "certificate is not trusted"),
        ("127.0.0.1", "sslmode=require&channel_binding=require", "certificate is not trusted"),
        ("localhost", "sslmode=verify-full&sslrootcert={ca}", r"certificate is not trusted \(Hostname mismatch"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=/no/ca.pem", "sslrootcert names the file /no/ca.pem"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert={ca.parent}/users.txt", "certificate is unreadable"),
        ("127.0.0.1", "sslmode=disable&channel_binding=require", "need TLS"),
        ("127.0.0.1", "sslmode=requir", "sslmode"),
        ("127.0.0.1", "gssencmode=require", "gssencmode cannot be enforced"),
        ("127.0.0.1", "require_auth=scram-sha-256", "require_auth cannot be enforced"),
        ("127.0.0.1", "connect_timeout=5s", "connect_timeout must be"),
        ("127.0.0.1", "sslmod=require", "sslmod"),
    ],
)
async def test_a_safeguard_that_cannot_be_met_is_refused_by_name(secure, host, params, fault):
    (secure.folder / "users.txt").write_text("no certificate")
    url = f"{secure.url('migrated').replace('127.0.0.1', host)}?{params.format(ca=secure.certificate)}"

    with pytest.raises(AtendeError, match=fault):
        await first_value(url, IS_ENCRYPTED)


@pytest.mark.parametrize("params", ["sslmode=require", "channel_binding=require", "ssl=true"])
async def test_a_url_that_needs_tls_never_goes_without(postgres, params):
    with pytest.raises(Unavailable, match="offers no TLS"):
        await first_value(f"{postgres.url('postgres')}?{params}", IS_ENCRYPTED)


@pytest.mark.parametrize("params", ["ssl=false", "ssl=False", "ssl=0", "ssl=disable", "ssl=prefer"])
async def test_a_url_that_does_not_need_tls_goes_without(postgres, params):
    assert not await first_value(f"{postgres.new_database()}?{params}", IS_ENCRYPTED)


async def test_replicas_behind_pgbouncer_migrate_once_and_take_turns(postgres):
    claim = "INSERT INTO customers SELECT ?, '', 1, '', '' WHERE NOT EXISTS (SELECT 1 FROM customers)"

    async def replica(url, id):
        async with open_postgres(url) as db:
            taking = db.commit(NO_CUSTOMER, sql(claim, id).or_raise(Conflict("taken")), sql("SELECT pg_sleep(0.05)"))
            [refusal] = await asyncio.gather(taking, return_exceptions=True)
            for number in range(10):
                await asyncio.gather(
                    db.commit(NO_CUSTOMER, add(f"{id}{number}")), db.refresh(), *(ids(db) for _ in range(8))
                )
            return type(refusal).__name__

    direct = postgres.new_database(migrated=False)
    with postgres.behind_pgbouncer(direct) as url:
        assert sorted(await asyncio.gather(replica(url, "a"), replica(url, "b"))) == ["Conflict", "NoneType"]
    assert postgres.execute("SELECT count(*) FROM customers, versions", direct) == "21"


async def test_behind_pgbouncer_an_isolation_that_would_blind_the_guards_is_refused(postgres):
    direct = postgres.new_database()
    name = direct.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")

    assert await first_value(direct, "SHOW transaction_isolation") == "read committed"
    with postgres.behind_pgbouncer(direct) as url, pytest.raises(Unavailable, match="ALTER ROLE"):
        await first_value(url, "SELECT 1")


def test_backup_and_restore_go_through_pgbouncer_and_leave_nothing_on_its_connections(postgres, tmp_path, clock):
    with postgres.behind_pgbouncer(postgres.new_database(migrated=False)) as url:
        settings = Settings(database_url=f"{url}?connect_timeout=10&supa=x", secret_key=sample.SECRET_KEY)

        restored = restore(settings, sample.NEWEST)

        assert back_up(settings, tmp_path / "backup", clock) >= restored > 0
        assert {postgres.execute("SELECT count(*) FROM pg_prepared_statements", url) for _ in range(3)} == {"0"}
