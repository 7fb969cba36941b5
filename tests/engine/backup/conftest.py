from itertools import count

import pytest

from atende_engine.core.settings import Settings
from tests.stored import sample


@pytest.fixture
def new_folder(tmp_path):
    """Gives the settings of a data folder that was never used, with the samples' key."""
    folders = (tmp_path / f"data-{number}" for number in count())
    return lambda **changes: Settings(data_dir=next(folders), **{"secret_key": sample.SECRET_KEY} | changes)


@pytest.fixture
def unused(new_store, new_folder, request):
    """The same, for the store under test."""
    if request.config.option.store == "sqlite":
        return new_folder
    cluster = request.getfixturevalue("postgres")
    return lambda **changes: new_folder(database_url=cluster.new_database(migrated=False), admin_token="a", **changes)
