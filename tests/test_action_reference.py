from scripts.action_reference import PAGE, reference


def test_the_action_reference_is_the_catalogues():
    assert PAGE.read_text(encoding="utf-8") == reference(), "docs/actions.md is stale: run make generate"
