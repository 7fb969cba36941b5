import json

import pytest
from pydantic import ValidationError

from atende_engine.channels.conformance import Malformed, read_reply
from atende_engine.channels.jelou import TextPart, TurnReply, TurnRequest, failure

REQUEST = {
    "turnId": "t1",
    "inputId": "i1",
    "conversation": {"key": "k", "channel": "web"},
    "user": {"ref": "ana"},
    "input": {"parts": [{"type": "text", "text": "oi"}]},
    "deadlineMs": 25000,
    "trace": {"executionId": "e"},
    "interaction": "multi_turn",
}
URL = "https://example.com/a"
EVERYTHING = {
    "status": "action_required",
    "outputs": [
        {"type": "text", "text": "🙂" * 2048},
        {"type": "choices", "text": "Qual?", "choices": [{"id": "a", "label": "A"}]},
        {"type": "card", "title": "T", "imageUrl": URL, "actions": [{"label": "Ver", "choiceId": "v"}]},
        {"type": "media", "url": URL, "mediaType": "image/png"},
        {"type": "data", "data": {"none": None, "list": [None, {}], "snake_case": ""}},
        {"type": "data", "data": {}},
    ],
    "signals": [
        {"type": "handoff_requested", "queue": "vendas"},
        {"type": "conversation_ended"},
        {"type": "variables_set", "variables": {"gone": None}},
        {"type": "action_required", "actionId": "1", "name": "pay", "arguments": {"n": 0}},
        {"type": "action_selected", "name": "pay"},
    ],
    "usage": {"inputTokens": 0, "outputTokens": 2, "reportedBy": "provider"},
}


def faults(reply):
    with pytest.raises(Malformed) as caught:
        read_reply(json.dumps(reply) if isinstance(reply, dict) else reply, "trn_1")
    return caught.value.message.removeprefix("response does not satisfy AgentTurnResult: ")


def saying(*outputs, **fields):
    return {"status": "completed", "outputs": list(outputs), **fields}


@pytest.mark.parametrize(
    ("parts", "inbound", "text"),
    [
        ([{"type": "text", "text": "a"}, {"type": "image", "caption": "c"}, {"type": "text", "text": "b"}], {}, "a\nb"),
        ([{"type": "choice", "choiceId": "2"}], None, "2"),
        ([{"type": "button", "id": "2", "label": "Não"}], None, "Não"),
        ([{"type": "other"}], {"type": "interactive", "id": "m1", "interactive": {"list_reply": {"id": "3"}}}, "3"),
        ([{"type": "image", "id": "1"}], {"image": {"id": "2", "caption": "a nota"}}, "a nota"),
        ([{"type": "audio", "id": "1", "text": {"a": 1}}], {"type": ["odd"]}, ""),
        ([{"type": "text", "text": "a\ud83d"}], None, "a\ufffd"),
    ],
)
def test_the_text_is_what_was_typed_or_pressed_or_captioned(parts, inbound, text):
    body = REQUEST | {"input": {"parts": parts, "inbound": inbound}, "context": None, "novelty": 1}
    request = TurnRequest.model_validate(body, strict=True)
    assert (request.text, request.context.variables) == (text, {})


@pytest.mark.parametrize(
    "change",
    [
        {"inputId": "x" * 129},
        {"deadlineMs": 999},
        {"deadlineMs": "25000"},
        {"user": {"ref": " "}},
        {"user": {"ref": "a", "name": "x" * 1000}},
        {"input": {"parts": []}},
        {"input": {"parts": [{"type": "text", "text": 1}]}},
        {"conversation": {"key": "k", "channel": "pigeon"}},
    ],
)
def test_a_request_outside_the_contract_is_refused(change):
    with pytest.raises(ValidationError):
        TurnRequest.model_validate(REQUEST | change, strict=True)


def test_a_blank_contact_is_no_contact():
    user = TurnRequest.model_validate(REQUEST | {"user": {"ref": "a", "phone": "", "name": " "}}).user
    assert (user.phone, user.name) == (None, None)


@pytest.mark.parametrize("exclude_none", [True, False])
def test_a_reply_survives_the_wire_and_storage(exclude_none):
    reply = read_reply(json.dumps(EVERYTHING))
    stored = TurnReply.model_validate_json(reply.model_dump_json(exclude_none=exclude_none))
    assert (stored, stored.wire()) == (reply, EVERYTHING)


def test_empty_optional_fields_are_not_sent():
    reply = read_reply(json.dumps(saying({"type": "card", "title": "T", "body": "", "actions": []}, signals=[])))
    assert reply.wire() == saying({"type": "card", "title": "T"})


def test_the_specs_example_is_told_word_for_word():
    with pytest.raises(Malformed) as caught:
        read_reply('{"output": "oi", "turnStatus": "completed"}')
    assert caught.value.message == (
        "response does not satisfy AgentTurnResult: missing status; missing outputs; "
        "unknown field output (did you mean outputs?); unknown field turnStatus (did you mean status?)"
    )


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("SECRET", "the body is not JSON"),
        ("[" * 5000, "the body is not JSON"),
        ('["SECRET"]', "the body is not a JSON object"),
        ('{"a":' * 21 + "1" + "}" * 21, "more than 20 levels deep"),
        ('{"status": "completed", "outputs": [{"type": "data", "data": {"a": 1e999}}]}', "only finite numbers"),
        (saying(status="SECRET"), "status: Input should be 'completed'"),
        (saying("SECRET"), "outputs[0] must be an object"),
        (saying({"type": "SECRET"}), "outputs[0].type must be one of 'text'"),
        (saying({"text": "SECRET"}), "missing outputs[0].type"),
        (saying({"type": "text", "text": ""}), "outputs[0].text: "),
        (saying({"type": "text", "text": "🙂" * 2049}), "outputs[0].text must have at most 4096 characters"),
        (saying(*[{"type": "text", "text": "SECRET"}] * 21), "outputs: List should have at most 20"),
        (saying({"type": "media", "url": "http://SECRET", "mediaType": "a/b"}), "outputs[0].url must be an https URL"),
        (saying({"type": "media", "url": URL, "media_type": "a/b"}), "[0].media_type (did you mean mediaType?)"),
        (saying({"type": "choices", "choices": [{"id": "a", "lable": "A"}]}), "choices[0].lable (did you mean label?)"),
        (saying({"type": "card", "title": "T", "actions": [{"label": "A"}]}), "must have either url or choiceId"),
        (saying(signals=[{"type": "variables_set", "variables": {}}]), "signals[0].variables: "),
        (saying(usage=None), "usage must not be null"),
        (saying(usage={"inputToken": 1}), "usage.inputToken (did you mean inputTokens?)"),
        (saying(turn_id="trn_1"), "unknown field turn_id (did you mean turnId?)"),
        (saying(turnId="SECRET"), "turnId must be the request's"),
        (saying(**{"SECRET@example.com": 1}), "unknown field (not a name)"),
        (saying(error={"code": "x", "retryable": True}), "error is not allowed with status completed"),
        (saying(status="failed", error={"code": "x", "retryable": "true"}), "error.retryable: "),
        (saying(status="timed_out"), "missing error"),
        (saying(status="action_required"), "signals must have an action_required signal"),
        (saying({"type": "text"}, status="blocked"), "missing outputs[0].text; outputs must be empty"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_told_by_its_path_and_not_its_value(reply, told):
    assert told in faults(reply)
    assert "SECRET" not in faults(reply)


def test_our_own_replies_obey_the_status_rules():
    with pytest.raises(ValidationError, match="outputs must be empty"):
        TurnReply(status="blocked", outputs=[TextPart(text="oi")])


@pytest.mark.parametrize(("code", "status"), [("timeout", "timed_out"), ("auth", "failed")])
def test_a_failure_fits_the_contract_however_long_its_message(code, status):
    reply = read_reply(json.dumps(failure(code, "🙂" * 600, retryable=False).wire()))
    assert (reply.status, reply.error.retryable, reply.error.message) == (status, False, "🙂" * 249 + "…")
