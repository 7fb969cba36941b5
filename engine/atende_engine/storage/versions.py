"""The stored format's versions: one numbered file in `migrations/` each, or one a dialect (`NAME.sqlite.sql`)."""

from importlib.resources import files

from atende_engine.core.errors import Unavailable
from atende_engine.storage.database import Dialect


def migrations_after(stored_version: int, dialect: Dialect = "sqlite") -> list[tuple[int, str]]:
    """The scripts that bring a database up to date, in order, each with the version that it leads to."""
    scripts = sorted(
        (int(file.name.partition("_")[0]), file.read_text(encoding="utf-8"))
        for file in (files(__package__) / "migrations").iterdir()
        if file.name.partition(".")[2] in ("sql", f"{dialect}.sql")
    )
    newest = scripts[-1][0]
    if stored_version > newest:
        raise Unavailable(f"the data has format {stored_version} and this atende reads up to {newest}; upgrade atende")
    return [(version, script) for version, script in scripts if version > stored_version]
