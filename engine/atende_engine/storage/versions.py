"""The stored format's versions: one numbered file in `migrations/` each."""

from importlib.resources import files

from atende_engine.errors import Unavailable


def migrations_after(stored_version: int) -> list[tuple[int, str]]:
    """The scripts that bring a database up to date, in order, each with the version that it leads to."""
    scripts = sorted(
        (int(file.name.partition("_")[0]), file.read_text(encoding="utf-8"))
        for file in (files(__package__) / "migrations").iterdir()
    )
    newest = scripts[-1][0]
    if stored_version > newest:
        raise Unavailable(f"the data has format {stored_version} and this atende reads up to {newest}; upgrade atende")
    return [(version, script) for version, script in scripts if version > stored_version]
