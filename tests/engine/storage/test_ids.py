import time
from uuid import RFC_4122, UUID

from atende_engine.storage.tables import new_id


def test_ids_are_distinct_version_7_uuids_that_sort_by_time():
    earlier = {new_id() for _ in range(1000)}
    time.sleep(0.002)

    assert len(earlier) == 1000
    assert {(UUID(id).version, UUID(id).variant) for id in earlier} == {(7, RFC_4122)}
    assert new_id() > max(earlier)
