import pytest

from spacy_bilstm_crf.evaluation.labels import build_label_map


@pytest.mark.parametrize(
    "label_sets, renamed",
    [
        ([["PER", "LOC"], ["PERSON", "GPE", "LOC", "FAC"]], {"PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}),
        ([["GPE"], ["GPE", "LOC", "FAC"]], {}),
        ([["GPE", "LOC"], ["LOC"]], {"GPE": "LOC"}),
        ([["person", "location"], ["PER", "GPE", "MISC"]], {"PER": "person", "GPE": "location"}),
        ([["PER", "LOC"], ["persName", "placeName"]], {"persName": "PER", "placeName": "LOC"}),
        ([["PER", "LOC"], ["PRS", "GPE_LOC", "LOC"]], {"PRS": "PER", "GPE_LOC": "LOC"}),
    ],
)
def test_build_label_map_prefers_spelling_of_first_set(label_sets, renamed):
    assert {label: name for label, name in build_label_map(label_sets).items() if label != name} == renamed
