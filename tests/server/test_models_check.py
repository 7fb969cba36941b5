import pytest

from atende_engine.core.settings import Settings
from atende_engine.models.chat import ModelError
from atende_server.cli.models import check_model
from tests.standins.providers import ProviderStandIn, Raw
from tests.standins.replies import plan

KEY = 'AIza/the"key'


@pytest.fixture
def provider(monkeypatch):
    with ProviderStandIn() as provider:
        monkeypatch.setenv("GEMINI_API_KEY", KEY)
        monkeypatch.setenv("ATENDE_MODEL", "google:gemini-4-hydrogen")
        monkeypatch.setenv("ATENDE_MODEL_BASE_URL", provider.url)
        monkeypatch.setenv("ATENDE_MODEL_EFFORT", "medium")
        yield provider


def test_a_working_model_shows_its_reply_and_its_cost(provider, capsys):
    provider.script(plan(("respondToUser", {"message": "Bom dia"})))
    check_model(Settings())
    printed = capsys.readouterr().out
    assert all(fact in printed for fact in ("effort: medium", "Bom dia", "100 in, 20 out. Cost: US$ 0.000300"))


@pytest.mark.parametrize(
    ("reply", "said", "cause"),
    [
        (Raw(400, {"error": {"message": f"No such level for {KEY}"}}), "No such level for ***", "HTTP 400"),
        (Raw(503, f"Busy\x1b[2J {KEY}"), "Busy[2J ***", "HTTP 503"),
        ("Bom dia", "Bom dia", "not a plan"),
    ],
)
def test_a_failure_shows_the_providers_words_after_one_call(provider, capsys, reply, said, cause):
    provider.script(reply)
    with pytest.raises(ModelError, match=cause):
        check_model(Settings())
    assert said in capsys.readouterr().out
    assert len(provider.requests) == 1
