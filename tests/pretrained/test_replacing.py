import pytest
import spacy

import spacy_bilstm_crf
from spacy_bilstm_crf import FACTORY, replace_ner
from spacy_bilstm_crf.errors import InputError

TEXT = "Angela Merkel met Tim Cook in Berlin.[2] They spoke to <b>Siemens</b>, and to the Bank of England."


def get_entity_offsets(doc):
    return [(span.start_char, span.end_char, span.label_) for span in doc.ents]


def create_missplitting_pipeline():
    """Create a pipeline that starts a sentence after "of" unless constrained, to simulate a parser error."""
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": ["of"]})
    nlp.add_pipe("ner")
    return nlp


def test_replace_ner_prevents_sentence_starts_inside_entities(tmp_path):
    nlp = replace_ner(create_missplitting_pipeline(), spans_key="predicted")
    nlp.to_disk(tmp_path)
    expected = get_entity_offsets(spacy_bilstm_crf.load()(nlp.make_doc(TEXT)))
    for pipeline in (nlp, spacy.load(tmp_path)):
        doc = pipeline(TEXT)
        assert pipeline.get_pipe_meta("ner").factory == FACTORY
        assert get_entity_offsets(doc) == expected
        assert "Siemens" in [token.text for token in doc]
        assert doc.spans["predicted"][-1].text.endswith("Bank of England")
        assert len(list(doc.sents)) == 1


def test_replace_ner_is_idempotent():
    nlp = replace_ner(create_missplitting_pipeline())
    assert replace_ner(nlp).pipe_names == ["ner", "whole_entities", "sentencizer"]


def test_replace_ner_preserves_ruler_precedence_or_raises():
    nlp = create_missplitting_pipeline()
    nlp.add_pipe("entity_ruler", first=True)
    nlp.add_pipe("merge_entities")
    order = ["entity_ruler", "ner", "whole_entities", "sentencizer", "merge_entities"]
    assert replace_ner(nlp).pipe_names == order

    nlp = create_missplitting_pipeline()
    nlp.add_pipe("entity_ruler", before="ner")
    with pytest.raises(InputError, match="entity_ruler"):
        replace_ner(nlp)
    assert nlp.get_pipe_meta("ner").factory == "ner"


@pytest.mark.skipif(not spacy.util.is_package("en_core_web_sm"), reason="needs en_core_web_sm")
def test_replace_ner_preserves_parse_and_lemmas(tmp_path):
    replace_ner(spacy.load("en_core_web_sm")).to_disk(tmp_path)
    doc = spacy.load(tmp_path)(TEXT)
    assert (doc[2].lemma_, doc[2].dep_) == ("meet", "ROOT")
    assert [span.text for span in doc.ents][:4] == ["Angela Merkel", "Tim Cook", "Berlin", "Siemens"]


def test_replace_ner_renames_pipeline_and_credits_original():
    original = {"name": "core_web_sm", "version": "3.8.0", "author": "Explosion", "email": "a@example.com"}
    meta = replace_ner(replace_ner(spacy.blank("en", meta=original))).meta
    assert (meta["name"], meta["version"]) == ("core_web_sm_bilstm_crf", spacy_bilstm_crf.__version__)
    assert meta["author"] == meta["email"] == ""
    assert [source["author"] for source in meta["sources"] if source["name"] == "en_core_web_sm 3.8.0"] == [
        "Explosion"
    ]


def test_spacy_info_describes_english_pipeline():
    info, meta = spacy.info("spacy_bilstm_crf"), spacy.util.get_model_meta(spacy_bilstm_crf.ENGLISH)
    assert (info["lang"], info["pipeline"], info["labels"]) == ("en", meta["pipeline"], meta["labels"])
