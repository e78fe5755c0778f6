"""The `bilstm_sentencizer` component. spaCy imports this for every pipeline, so the rules load lazily."""

from spacy.language import Language
from spacy.tokens import Doc

from .. import SENTENCIZER
lazy from .sentence_starts import set_sentence_starts


class Sentencizer:
    """Sets sentence starts by the rules of `language`, and never inside an entity.

    It preserves existing boundaries. If `split` is False, it only forbids starts inside entities, and a later
    parser sets the others.
    """

    def __init__(self, language: str, split: bool) -> None:
        self.language, self.split = language, split

    def __call__(self, doc: Doc) -> Doc:
        set_sentence_starts(doc, self.language, self.split)
        return doc


@Language.factory(SENTENCIZER, assigns=["token.is_sent_start", "doc.sents"], default_config={"split": True})
def make_sentencizer(nlp: Language, name: str, split: bool) -> Sentencizer:
    """Create a Sentencizer and load its compiled code, for the first call's latency and forked workers."""
    sentencizer = Sentencizer(str(nlp.lang), split)
    sentencizer(Doc(nlp.vocab, words=["a"]))
    return sentencizer
