import pytest

from benchmarks.speech import word_errors, words


@pytest.mark.parametrize(
    ("heard", "errors"),
    [("bom dia você", 0), ("bom dia voce", 1), ("dia", 2), ("ah bom dia pra você", 2), ("", 3)],
)
def test_a_word_that_is_replaced_dropped_or_added_is_one_error(heard, errors):
    assert word_errors(words("Bom dia, você!"), words(heard)) == errors
