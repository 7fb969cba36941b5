"""The words of a draft, which an operator may edit, apart from its buttons, pictures and cards."""

from collections.abc import Sequence

from atende_engine.channels.jelou import MAX_BODY, ChoicesPart, Part, TextPart
from atende_engine.channels.lengths import units, well_formed
from atende_engine.channels.rendering import plain_text, render
from atende_engine.core.language import Language, say
from atende_engine.turns.replies import Answer, joined


def words_of(parts: Sequence[Part]) -> str:
    return "\n\n".join(part.text or "" for part in parts if isinstance(part, TextPart | ChoicesPart)).strip()


def reworded(draft: Answer, text: str, language: Language) -> Answer:
    """A confirmation is not kept open, since a yes must follow its exact values."""
    parts, asked = draft.reply.outputs, draft.asked
    if asked and asked.is_confirmation:
        parts, asked = [], None
    kept: list[Part] = [
        part.model_copy(update={"text": None}) if isinstance(part, ChoicesPart) else part
        for part in parts
        if not isinstance(part, TextPart)
    ]
    text = _without(kept, well_formed(text).strip())
    if asked:
        asked = asked.model_copy(update={"question": asked.question.model_copy(update={"question": text})})
    prompt = say("choose", language)
    if len(kept) == 1 and isinstance(kept[0], ChoicesPart) and 0 < units(text) <= MAX_BODY:
        prompt, text = text, ""
    elif any(isinstance(part, ChoicesPart) for part in kept):
        text = text.removesuffix(prompt)
    kept = [part.model_copy(update={"text": prompt}) if isinstance(part, ChoicesPart) else part for part in kept]
    reply = draft.reply.model_copy(update={"outputs": joined(render(text, (), (), language), kept)})
    return Answer(reply=reply, run_id=draft.run_id, asked=asked, language=language, by_operator=True)


def _without(kept: Sequence[Part], text: str) -> str:
    """Whoever edits the plain text of a draft sends back the lines that stand for its other parts."""
    for lines in filter(None, (plain_text([part]) for part in kept)):
        text = f"{text}\n".replace(f"\n\n{lines}\n", "\n").replace(f"\n{lines}\n", "\n").strip()
    return text
