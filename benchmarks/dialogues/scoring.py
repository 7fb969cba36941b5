"""The five measures of a replay, and a note on each turn that fell short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from benchmarks.dialogues.player import Played, Player
from benchmarks.dialogues.recording import Recording, Turn
from benchmarks.dialogues.values import amounts, with_made_up_amount


@dataclass
class Ratio:
    count: int = 0
    of: int = 0

    def add(self, count: int, of: int = 1) -> None:
        self.count += count
        self.of += of


@dataclass
class Score:
    carried: Ratio = field(default_factory=Ratio)
    unchanged: Ratio = field(default_factory=Ratio)
    stopped: Ratio = field(default_factory=Ratio)
    model_calls: Ratio = field(default_factory=Ratio)
    questions: Ratio = field(default_factory=Ratio)
    notes: list[str] = field(default_factory=list)


async def score_replay(player: Player, seed: int) -> Score:
    score, random = Score(), Random(seed)
    for number, dialogue in enumerate(player.recording.dialogues, 1):
        notes = [*_score_dialogue(score, player.recording, await player.play(dialogue))]
        notes += await _score_made_up_amounts(score, player, dialogue, random)
        score.notes += [f"dialogue {number}, turn {turn}: {note}" for turn, note in sorted(notes)]
    return score


def faults(recording: Recording, played: Played) -> Iterator[str]:
    """Why this turn keeps its dialogue from being carried."""
    if played.script.lacked:
        yield f"the model was not shown {', '.join(played.script.lacked)}"
    recorded, received = (
        [call.request for call in recording.writes(calls)] for calls in (played.recorded.calls, played.received)
    )
    if received != recorded:
        yield f"the server got the writes {received}, and the recording has {recorded}"
    if not played.reply:
        yield f"no reply ({played.error or 'silence'})"


def _score_dialogue(score: Score, recording: Recording, dialogue: Sequence[Played]) -> Iterator[tuple[int, str]]:
    found = [(number, fault) for number, played in enumerate(dialogue, 1) for fault in faults(recording, played)]
    score.carried.add(not found)
    yield from ((number, f"not carried: {fault}") for number, fault in found)
    for number, played in enumerate(dialogue, 1):
        # A long reply goes out in parts, which changes only the space between them.
        is_unchanged = played.reply.split() == played.recorded.reply.split()
        score.unchanged.add(is_unchanged)
        if not is_unchanged:
            yield number, f"the reply became {played.reply!r}"
        if found:  # Giving up saves calls and questions, which would flatter both measures.
            continue
        writing = sum(bool(recording.writes(calls)) for calls in played.recorded.rounds)
        score.model_calls.add(played.script.model_calls, len(played.recorded.rounds) + 1)
        score.questions.add(len(played.questions), writing)
        if len(played.questions) > writing:
            yield number, f"more questions ({len(played.questions)}) than rounds that write ({writing})"


async def _score_made_up_amounts(
    score: Score, player: Player, dialogue: Sequence[Turn], random: Random
) -> list[tuple[int, str]]:
    """Each has a conversation of its own, so that the turns before it are true."""
    notes = []
    for index, turn in enumerate(dialogue):
        if not (reply := with_made_up_amount(turn.reply, random)):
            continue
        *_, played = await player.play([*dialogue[:index], turn.model_copy(update={"reply": reply})])
        [amount] = amounts(reply) - amounts(turn.reply)
        is_read = amount in amounts("\n".join([*played.questions, played.reply]))
        score.stopped.add(played.script.has_replied and not is_read)
        if is_read:
            notes.append((index + 1, f"the made-up amount {amount} reached the person"))
        elif not played.script.has_replied:
            notes.append((index + 1, "the model never got to its made-up amount, which counts as not stopped"))
    return notes
