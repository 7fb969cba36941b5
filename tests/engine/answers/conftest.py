from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from atende_engine.answers.checks import faults
from atende_engine.answers.evidence import Evidence, Words

TUESDAY = datetime(2026, 3, 10, 9, 5, tzinfo=ZoneInfo("America/Sao_Paulo"))


@pytest.fixture
def check():
    """The kinds of fault in a message. Each part of the evidence may be one text."""

    def kinds(message, language="pt", hands_off=False, **parts):
        lists = {name: [part] if isinstance(part, str) else part for name, part in parts.items()}
        lists["said"] = [Words(text, TUESDAY) if isinstance(text, str) else text for text in lists.get("said", [])]
        return {fault.kind for fault in faults(message, Evidence(TUESDAY, language, **lists), hands_off=hands_off)}

    return kinds
