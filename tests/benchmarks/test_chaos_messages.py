import pytest

from benchmarks.chaos_messages import Chat, chaos


@pytest.mark.slow
def test_crashes_leave_no_message_unanswered_and_repeat_no_reply_or_write(request, new_store):
    cluster = request.getfixturevalue("postgres") if request.config.option.store == "postgres" else None
    evidence = chaos(cluster, people=24, kills=2, seed=1, lease=2)

    assert list(evidence.faults()) == []
    assert all(chat.said for chat in evidence.chats)
    assert any(chat.writes for chat in evidence.chats)


@pytest.fixture
def chat():
    said = ["oi zqb", "oi zqc", "anote zqd", "sim"]
    replies = ["Li zqb zqc.", 'Vou abrir "zqd". Confirma?', "Pronto: zqd."]
    history = [{"author": "user", "text": text} for text in said]
    history += [{"author": "agent", "text": text, "delivery": "sent"} for text in replies]
    return Chat(said, replies, history, writes=1)


def say(chat, text):
    chat.received.append(text)
    chat.history.append({"author": "agent", "text": text, "delivery": "sent"})


def write(chat, text):
    chat.said.append(text)
    chat.history.append({"author": "user", "text": text})


HARMS = {
    "lost: 'oi zqb' is not in the history": lambda chat: chat.history.pop(0),
    "doubled: 'oi zqb' is in the history again": lambda chat: chat.history.append(chat.history[0]),
    "lost: zqf has no answer": lambda chat: write(chat, "oi zqf"),
    "lost: 2 yeses got 1 replies": lambda chat: write(chat, "sim"),
    "lost: 'Pronto: zqd.' never arrived": lambda chat: chat.received.pop(),
    "doubled: 'Li zqb zqc.' arrived more often than it was said": lambda chat: chat.received.append(chat.received[0]),
    "doubled: zqc has an answer too many": lambda chat: say(chat, "Li zqc."),
    "doubled: 1 yeses got 2 replies": lambda chat: say(chat, chat.received[1]),
    "doubled: 2 writes after 1 yeses": lambda chat: setattr(chat, "writes", 2),
    "lost: 0 writes, and 1 told of": lambda chat: setattr(chat, "writes", 0),
    "another reply: 'Deu erro.'": lambda chat: say(chat, "Deu erro."),
}


@pytest.mark.parametrize("fault", HARMS)
def test_the_audit_sees_each_harm(chat, fault):
    HARMS[fault](chat)

    assert list(chat.faults()) == [fault]


def test_an_unknown_reply_is_counted_apart_whether_or_not_it_arrived(chat):
    chat.history[-1]["delivery"] = chat.history[-2]["delivery"] = "unknown"
    chat.received.pop()

    assert (list(chat.faults()), len(chat.unknown), chat.never_arrived) == ([], 2, ["Pronto: zqd."])
