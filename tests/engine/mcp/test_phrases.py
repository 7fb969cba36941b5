import pytest

from atende_engine.mcp.tool import Tool


@pytest.mark.parametrize(
    ("listed", "language", "phrase"),
    [
        ({"name": "x", "title": "Cancelar Pedido"}, "pt", "cancelar pedido"),
        ({"name": "x", "annotations": {"title": "Emitir a 2ª via do IPTU"}}, "pt", "emitir a 2ª via do IPTU"),
        ({"name": "transferir", "title": "Transferência"}, "pt", 'realizar "Transferência"'),
        ({"name": "x", "title": "Troca de plano"}, "pt", 'realizar "Troca de plano"'),
        ({"name": "clinica_remarcar_consulta", "description": "Muda o horário."}, "pt", "remarcar consulta"),
        ({"name": "agendar", "description": "Agenda uma consulta. Use após ver a vaga."}, "pt", "agendar uma consulta"),
        ({"name": "agendar", "description": "Use após ver a vaga."}, "pt", "agendar"),
        ({"name": "close_acct", "description": "Encerra a conta, se possível"}, "pt", "encerrar a conta"),
        ({"name": "transfer_money", "description": "Transfer money."}, "pt", 'realizar "transfer money"'),
        ({"name": "cancelPendingOrder"}, "en", "cancel pending order"),
        ({"name": "op7", "description": "Books a table (for today)"}, "en", "book a table"),
        ({"name": "op7", "description": "Envía el recibo."}, "es", "enviar el recibo"),
        ({"name": "x", "title": "Pagar a\n- conta"}, "pt", "pagar a ↵ - conta"),
    ],
)
def test_a_tool_is_named_by_a_phrase_that_can_follow_i_am_about_to(listed, language, phrase):
    assert Tool.of(listed | {"inputSchema": {}}).phrase("clinica", language) == phrase
