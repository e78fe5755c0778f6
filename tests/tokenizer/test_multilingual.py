"""The rules for mixed-language text split elisions and quotes, and are saved with the pipeline."""

import pytest
import spacy

from spacy_bilstm_crf.tokenizer.factory import enable_markup_splitting
from spacy_bilstm_crf.tokenizer.multilingual import install_multilingual_tokenizer


@pytest.fixture(scope="module")
def nlp(tmp_path_factory):
    install_multilingual_tokenizer(original := spacy.blank("xx"))
    original.to_disk(directory := tmp_path_factory.mktemp("xx"))
    return spacy.load(directory)


@pytest.mark.parametrize("apostrophe", "'’")
@pytest.mark.parametrize(
    "expected",
    [
        *("l'|Italia", "dell'|Unione", "(|L'|état|)", "qu'|Emmanuel", "Côte|-|d'|Ivoire", "nell'|800"),
        *("l'|«|affaire|»", "O'Brien", "don't", "Ada|'s", "L|'s", "aujourd'hui"),
        *("„|Spiegel|“|-|Chef", "›|Bild|‹|,", "dijo|:|«|¿|Ana|?|»", "¡|Hola|!", "Sí|,|¿|no|?"),
    ],
)
def test_elisions_and_quotes_are_split(nlp, expected, apostrophe):
    words = expected.replace("'", apostrophe).split("|")
    assert [token.text for token in nlp("".join(words))] == words


def test_other_xx_pipelines_keep_their_rules(nlp):
    enable_markup_splitting(other := spacy.blank("xx"))
    assert len(other("l'Italia")) == 1
