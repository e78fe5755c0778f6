import unicodedata

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bilstm_crf.compiled.hashing import hash_texts
from spacy_bilstm_crf.model.batch import AFTER_GAP, ATTACHED, NO_CAPITALS, STARTS_LINE
from spacy_bilstm_crf.pipeline.featurizer import SequenceBatch
from spacy_bilstm_crf.tokenizer.factory import enable_markup_splitting


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    enable_markup_splitting(nlp)
    return nlp


def featurize_text(nlp, text, normalize=True):
    sequences = SequenceBatch.from_docs([nlp(text)], normalize=normalize)
    arrays = sequences.keys, sequences.lower_keys, sequences.layout_flags, sequences.sequence_offsets
    return sequences.get_token_texts(np.arange(len(sequences))), *(array.tolist() for array in arrays)


@pytest.mark.parametrize(
    "text, flags",
    [
        ("A\tB   C", [0, AFTER_GAP, AFTER_GAP]),
        ("A  B\xa0C&nbsp;D", [0, 0, 0, 0]),
        ("\tA\n    B \t\nC", [0, STARTS_LINE, STARTS_LINE]),
        ("A\u200b, \u200b,", [0, ATTACHED, 0]),
        ("a\n\nB", [NO_CAPITALS, 0]),
    ],
)
def test_layout_flags_reflect_whitespace_and_case(nlp, text, flags):
    assert featurize_text(nlp, text)[3] == flags


def test_unnormalized_batch_keeps_texts_and_omits_gap_flags(nlp):
    texts, _, _, flags, _ = featurize_text(nlp, "Oﬃce\t\u200b AT&amp;T", normalize=False)
    assert (texts, flags) == (["Oﬃce", "\u200b", "AT&amp;T"], [0, 0, 0])


def test_unicode_variants_featurize_as_plain_forms(nlp):
    assert featurize_text(nlp, "Oﬃce ＩＢＭ， 𝐀𝐝𝐚 AT&amp;T Zo&euml; ca&shy;se") == featurize_text(
        nlp, "Office IBM, Ada AT&T Zoë case"
    )


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*["José", "zoë", "U.S.", "don't", ",", "(", "<b>", "case"], *"   \n\t"])),
    st.data(),
)
def test_invisible_characters_and_decomposed_accents_do_not_change_features(nlp, parts, data):
    changed = list(unicodedata.normalize("NFD", "".join(parts)))
    for character in data.draw(st.text("\u200b\u200e\u00ad\ufeff", max_size=5)):
        changed.insert(data.draw(st.integers(0, len(changed))), character)
    assert featurize_text(nlp, "".join(changed)) == featurize_text(nlp, "".join(parts))


@pytest.mark.parametrize("normalize", [False, True])
def test_raw_texts_have_keys_of_normalized_words_in_any_script(nlp, normalize):
    characters = map(chr, [*range(1, 0x540), *range(0x2000, 0x2130)])
    text = " ".join(f"{character} Σ{character} A{character}" for character in characters)
    batch = SequenceBatch.from_texts(nlp.tokenizer.splitter.split_texts([text]), normalize=normalize)
    words, _, _, flags, _ = featurize_text(nlp, text, normalize)
    assert batch.keys.tolist() == hash_texts(words).tolist()
    assert batch.lower_keys.tolist() == hash_texts([word.lower() for word in words]).tolist()
    assert batch.layout_flags.tolist() == flags
