from hypothesis import given
from hypothesis import strategies as st

from atende_engine.knowledge.chunking import CHUNK_CHARACTERS, chunks


def test_a_chunk_starts_with_the_headings_that_it_is_under():
    text = "Olá.\n# Planos\n## Ouro\nR$ 900.\n## Prata\nR$ 500.\n```\n# code\n```\n# Em breve\n# Contato\nLigue."
    assert list(chunks(text)) == [
        "Olá.",
        "Planos > Ouro\nR$ 900.",
        "Planos > Prata\nR$ 500.\n```\n# code\n```",
        "Em breve",
        "Contato\nLigue.",
    ]


def test_wrapped_lines_are_cut_at_the_ends_of_sentences():
    found = list(chunks("# Regras\n" + "A carência do plano\né de trinta dias. " * 100))
    assert len(found) > 3
    assert all(chunk.startswith("Regras\nA carência") and chunk.endswith("dias.") for chunk in found)
    assert all(600 <= len(chunk) <= CHUNK_CHARACTERS for chunk in found[:-1])


def test_every_part_of_a_long_table_has_its_header():
    found = list(chunks("| Idade | Preço |\n| --- | --- |\n" + "".join(f"| {n} | R$ {n}0 |\n" for n in range(200))))
    assert len(found) > 2
    assert all(chunk.startswith("| Idade | Preço |\n") and chunk.count("Idade") == 1 for chunk in found)


@given(st.lists(st.sampled_from(["\n# ", "\n### ", "\n```\n", "\n\n", "\r\n", ". ", "Texto " * 60, "\n| "])))
def test_no_word_is_lost(parts):
    text = "".join(f"{part}w{number} " for number, part in enumerate(parts))
    assert set(text.replace("#", "").split()) <= {word for chunk in chunks(text) for word in chunk.split()}


def test_a_long_text_without_breaks_is_cut_between_words():
    numbers = [str(number) for number in range(10_000)]
    assert {word for chunk in chunks(" ".join(numbers)) for word in chunk.split()} == set(numbers)


def test_invisible_differences_give_the_same_chunks():
    assert list(chunks("#\xa0Preço \r\nDez\xa0reais. \rÀ vista.")) == ["Preço\nDez reais.\nÀ vista."]


def test_a_wide_tables_title_and_names_are_in_all_its_parts_and_no_others():
    names = "Fretes\n| " + " | ".join(f"Coluna de nome comprido {n}" for n in range(15)) + " |\n"
    rows = "".join(f"| linha {n} | {'palavra ' * (200 if n == 9 else 9)}|\n" for n in range(40))
    *found, last = chunks(f"{names}| --- | --- |\n{rows}\n{'Depois. ' * 110}")
    assert all(chunk.startswith(names.strip()) for chunk in found if "palavra" in chunk)
    assert "Coluna" not in last
