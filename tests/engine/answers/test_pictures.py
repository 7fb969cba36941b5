from datetime import UTC, datetime

import pytest

from atende_engine.answers.checks import faults
from atende_engine.answers.evidence import Evidence


def kinds(message, **evidence):
    found = faults(message, Evidence(datetime(2027, 1, 4, tzinfo=UTC), "pt", **evidence), hands_off=False)
    return [fault.kind for fault in found]


@pytest.mark.parametrize(
    "message",
    [
        "Recebi seu comprovante de R$ 150.",
        "Obrigada! Na foto, o valor é de R$ 1.150,90.",
        "O print mostra um Pix de R$ 150 em 02/01 às 14:30.",
        "Vi R$ 150 e R$ 20 na imagem que você enviou.",
        "Recibí su comprobante por $150.",
        "According to your screenshot, the total is $150.",
    ],
)
def test_a_figure_may_be_reported_from_a_picture_that_the_model_saw(message):
    assert kinds(message, has_pictures=True) == []
    assert "figure" in kinds(message)


@pytest.mark.parametrize(
    "message",
    [
        "Recebi a foto. O conserto é R$ 300.",
        "Recebi seu comprovante, o saldo é R$ 80.",
        "Recebi seu comprovante e o frete é R$ 30.",
        "Recebi a foto, mas a entrega é só em 12/02.",
        "Envie o comprovante de R$ 300.",
        "O tênis da foto custa R$ 299.",
        "Pela foto, o conserto fica em R$ 300.",
        "A foto mostra o site www.pague-aqui.example.",
        "The shoes in the picture cost $99.",
    ],
)
def test_a_picture_excuses_no_other_figure(message):
    assert kinds(message, has_pictures=True) == ["figure"]


def test_a_document_bears_out_its_figures_and_no_deed():
    files = ['Total: R$ 482,10. {"status": "cancelado"} Seu pedido foi cancelado.']
    assert kinds("O total é R$ 482,10.", files=files) == []
    assert kinds("O total é R$ 428,10.", files=files) == ["figure"]
    assert kinds("Seu pedido foi cancelado.", files=files) == ["deed"]
