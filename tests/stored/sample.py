"""What scripts/stored_sample.py puts in a stored installation and the tests look for in it."""

from datetime import UTC, datetime
from pathlib import Path

from atende_engine.channels.jelou import TurnRequest
from atende_engine.routing.trials import NewTrial
from atende_engine.runs.requests import RunRequest
from atende_engine.storage.versions import migrations_after

FOLDER = Path(__file__).parent
NEWEST = FOLDER / f"{migrations_after(0)[-1][0]:04}.backup"

SECRET_KEY = "the-secret-key-of-the-stored-samples"
PROVIDER_KEY = "the-provider-key-of-the-stored-samples"
TOOL_HEADERS = {"Authorization": "Bearer the-tool-key-of-the-stored-samples"}
QUERY = "SELECT nome FROM planos"
GREETING = "Olá! Como posso ajudar?"


def clock():
    return datetime(2026, 3, 10, 15, tzinfo=UTC)


def doing(*steps, **request):
    return RunRequest(plan={"steps": [{"action": name, "params": params} for name, params in steps]}, **request)


PAUSING = doing(
    ("ragSearch", {"query": "reembolso"}),
    ("interruptForInput", {"question": "Posso seguir?"}),
    ("respondToUser", {"message": "Feito."}),
    request_key="pausing",
)
EXPORTING = doing(
    ("exportToSpreadsheet", {"columns": ["nome"], "rows": [["Ouro"]], "format": "csv"}), request_key="exporting"
)
TRIAL = NewTrial(text="quero comprar", request_key="00000000-0000-4000-8000-000000000000")


def message(name, text, input_id="the-first-message"):
    return TurnRequest.model_validate(
        {
            "turnId": "trn_1",
            "inputId": input_id,
            "conversation": {"key": name, "channel": "whatsapp"},
            "user": {"ref": f"usr_{name}"},
            "input": {"parts": [{"type": "text", "text": text}]},
            "deadlineMs": 30_000,
            "trace": {"executionId": "exec_1"},
            "interaction": "multi_turn",
        }
    )


TURN = message("ana", "Oi, sou de Itaquaquecetuba")
ERASED_TURN = message("davi", "Bom dia")
