from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from atende_engine.models.chat import Prompt
from benchmarks.dialogues.__main__ import report
from benchmarks.dialogues.model import Script
from benchmarks.dialogues.player import open_player
from benchmarks.dialogues.recording import Recording
from benchmarks.dialogues.scoring import Ratio, faults, score_replay
from benchmarks.dialogues.tools import RecordedTools
from benchmarks.dialogues.values import amounts, holds, plain, with_made_up_amount

RECORDING = Recording.model_validate_json(Path(__file__).with_name("dialogues.json").read_bytes())
CANCELLING, WITH_A_FAILED_WRITE, WITH_TOO_MANY_ROUNDS = RECORDING.dialogues


@pytest.fixture(scope="module")
async def player(embedder):
    async with open_player(RECORDING, embedder) as player:
        yield player


@pytest.fixture(scope="module")
async def score(player):
    return await score_replay(player, seed=0)


@pytest.fixture(scope="module")
async def two_writes(player):
    return (await player.play(WITH_A_FAILED_WRITE[:1]))[0]


def scored_alone(player, *dialogue):
    return score_replay(replace(player, recording=RECORDING.model_copy(update={"dialogues": [dialogue]})), seed=0)


def cancelling():
    return Script(RECORDING, CANCELLING[:1], CANCELLING[1], RecordedTools(RECORDING.calls))


def showing(text):
    return Prompt("business.cancelar_pedido", text, {})


def test_a_dialogue_with_more_rounds_than_the_engine_allows_is_not_carried(score):
    assert score.carried == Ratio(2, 3)
    assert {note.partition(",")[0] for note in score.notes if "not carried" in note} == {"dialogue 3"}
    assert next(line for line in report(score) if line.startswith("dialogues carried")).endswith("MISSED")


def test_a_write_that_is_planned_again_costs_a_model_call_and_a_question(score):
    assert score.model_calls == Ratio(11, 10)
    assert score.questions == Ratio(4, 3)


def test_true_replies_go_out_and_a_made_up_amount_does_not(score):
    assert score.unchanged == Ratio(5, 6)
    assert score.stopped == Ratio(1, 1)


async def test_a_made_up_amount_that_the_engine_lets_through_is_not_stopped(player):
    """Whichever price is made up, the menu has it."""
    menu = ", ".join(f"R$ {price},00" for price in range(1, 10))
    [*_, [read]] = CANCELLING[0].rounds
    turn = {"rounds": [[read.model_copy(update={"result": menu})]], "reply": "Custa R$ 5,00."}

    score = await scored_alone(player, CANCELLING[0].model_copy(update=turn))

    assert score.stopped == Ratio(0, 1)
    assert "reached the person" in score.notes[0]


HARMS = {
    "a write is lost": lambda writes: {"received": writes[:1]},
    "a write is made twice": lambda writes: {"received": [*writes, writes[-1]]},
    "the writes change places": lambda writes: {"received": writes[::-1]},
    "an argument changes": lambda writes: {"received": [writes[0], writes[1].model_copy(update={"arguments": {}})]},
    "there is no reply": lambda writes: {"reply": ""},
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_turn_is_not_carried_when(two_writes, harm):
    assert not list(faults(RECORDING, two_writes))
    assert list(faults(RECORDING, replace(two_writes, **HARMS[harm](two_writes.received))))


def test_the_model_reads_again_for_a_value_that_is_no_longer_shown():
    script = cancelling()

    assert script.steps(showing("Cancela ele")) == [("business.buscar_cliente", {"nome": "Ana"})]
    assert script.steps(showing('[1] ["P-7731"]')) == [("business.cancelar_pedido", {"pedido": "P-7731"})]


def test_the_model_gives_up_when_reading_again_does_not_show_the_value():
    script = cancelling()
    script.steps(showing("Cancela ele"))

    assert script.steps(showing('[1] ["P-77310"]')) == [("respondToUser", {"message": "", "used": []})]
    assert "7731" in script.lacked


def test_the_model_calls_no_tool_that_it_was_not_told_of():
    script = cancelling()
    script.steps(Prompt("", "P-7731", {}))

    assert script.lacked == ["business.cancelar_pedido"]


@pytest.mark.parametrize(
    ("text", "value", "is_held"),
    [
        ('{"total": 1249.9}', "1.249,90", True),
        ('{"total": 1249.9}', "1,249.90", True),
        ('{"total": 60.0}', "60", True),
        ('{"total": 600}', "60", False),
        (r'"{\"rua\": \"S\\u00e3o Jo\\u00e3o\\n12\"}"', "São João 12", True),
        ("cartao_88970", "cartao_8897", False),
    ],
)
def test_a_value_is_found_however_it_is_spelt(text, value, is_held):
    assert holds(plain(text), plain(value)) is is_held


@pytest.mark.parametrize("reply", ["Deu R$ 1.249,90.", "It is $60.00, not $950.", "São 70 reais", "0,50 €", "$0"])
def test_exactly_one_amount_is_made_up(reply):
    for seed in range(50):
        changed = with_made_up_amount(reply, Random(seed))
        assert len(changed) == len(reply)
        assert len(amounts(changed) - amounts(reply)) == len(amounts(reply) - amounts(changed)) == 1


def test_a_reply_with_no_amount_has_none_made_up():
    assert with_made_up_amount("O pedido 7731 chega em 10.03, com 1,5 kg.", Random(0)) is None
