from hashlib import sha256

import pytest

from atende_server.cli.apply.imports import ImportEntry
from atende_server.cli.apply.source import YamlSource


@pytest.mark.parametrize(
    ("columns", "outdated", "differences"),
    [
        ({"key_column": "a"}, True, ["outdated"]),
        ({"key_column": "a"}, False, []),
        ({"contact_column": "a"}, True, []),
        ({}, True, []),
    ],
)
def test_an_outdated_file_is_sent_again_only_by_its_key(tmp_path, columns, outdated, differences):
    (tmp_path / "a.csv").write_bytes(b"a\nx")
    entry = ImportEntry.model_validate({"collection": "c", "file": "a.csv", **columns}, context=tmp_path)

    assert entry.differences({"checksum": sha256(b"a\nx").hexdigest(), "outdated": outdated, **columns}) == differences


def test_yaml_has_its_words_in_any_usual_case(tmp_path):
    (file := tmp_path / "a.yaml").write_text("[TRUE, False, NULL, 'TRUE', no, 007]")

    assert YamlSource(file, {}, {}).value == [True, False, None, "TRUE", "no", "007"]
