"""Fine-tuning a base model, which is the default for English."""

import random
import signal

import pytest
import spacy
from spacy.tokens import DocBin
from toy import NAMES, SENTENCE, get_entity_pairs, make_toy_doc
from typer.testing import CliRunner

from spacy_bilstm_crf import ENGLISH, FACTORY, SENTENCIZER
from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.evaluation.run_directory import (
    find_holdout_model,
    find_saved_corpus,
)
from spacy_bilstm_crf.pipeline import trainer
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pipeline.component import EntityTagger
from spacy_bilstm_crf.pipeline.optimizers import AdamW
from spacy_bilstm_crf.pretrained.registry import MODELS_BY_LANGUAGE, MULTILINGUAL
from spacy_bilstm_crf.training import Interrupted, train
from spacy_bilstm_crf.training.base_model import BaseModel
from spacy_bilstm_crf.training.negative_examples import NEGATIVE_LABELS, generate_negative_docs
from spacy_bilstm_crf.training.negative_templates import GIVEN_NAMES
from spacy_bilstm_crf.training.negative_templates import NAMES as NEGATIVE_NAMES
from spacy_bilstm_crf.training.preparation import prepare_run
from spacy_bilstm_crf.training.recipes import COMMAND_SETTINGS, load_recipe
from spacy_bilstm_crf.training.sentence_windows import SentenceWindowCorpus

pytestmark = pytest.mark.usefixtures("short_recipes")
VOCAB = spacy.blank("en").vocab


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def default_run(short_recipes, temperature, menu_path, tmp_path_factory):
    output = tmp_path_factory.mktemp("default")
    return output, run_command("train", menu_path, "--output", output)


def test_english_run_uses_english_base_with_only_data_labels(default_run):
    output, stdout = default_run
    nlp = spacy.load(output / "model-best")
    assert "--base none" in stdout and nlp.meta["license"] == spacy.load(ENGLISH).meta["license"]
    assert nlp.get_pipe(FACTORY).labels == ("FOOD",)
    # This food is not in the training data, so only the base model's embeddings can identify it.
    assert get_entity_pairs(nlp("we ate lentils there")) == [("lentils", "FOOD")]


def test_german_run_uses_multilingual_base(temperature, menu_path, tmp_path):
    stdout = run_command("train", menu_path, "--dev", menu_path, "--lang", "de-AT", "--output", tmp_path)
    nlp = spacy.load(tmp_path / "model-best")
    assert "multilingual pipeline" in stdout and "LOC, ORG, PER, so" in stdout and "--vectors" not in stdout
    assert (nlp.lang, nlp.meta["lang"], nlp.pipe_names) == ("de", "de", [FACTORY, SENTENCIZER])
    assert nlp.meta["license"] == spacy.util.get_model_meta(MULTILINGUAL)["license"]
    assert len(nlp.make_doc("z.B.")) == 1
    assert get_entity_pairs(nlp("we ate figs there")) == [("figs", "FOOD")]


@pytest.mark.parametrize("base, lang, expected", [("xx", "no", "nb"), ("xx", None, "xx"), ("DE", "de", "de")])
def test_base_language_code_selects_language(base, lang, expected):
    assert prepare_run(None, base, None, lang).nlp.lang == expected


def test_required_base_for_unknown_language_lists_supported_languages():
    with pytest.raises(InputError, match="'fi'.* da, de, en"):
        prepare_run(None, None, None, "fi", keep_base_labels=True)


def test_new_label_does_not_inherit_base_entities(default_run):
    text = "Angela Merkel met Tim Cook in Berlin on Monday. Novartis moved from Basel, said Jo Tanner."
    assert get_entity_pairs(spacy.load(default_run[0] / "model-best")(text)) == []


def test_only_unannotated_base_labels_become_negative_examples():
    base = BaseModel("en")
    people = ["Angela Merkel", "Tony Blair", "Barack Obama", "Nelson Mandela"]
    docs = [base.nlp.make_doc(f"{person} visited Spain.") for person in people]
    for doc in docs:
        doc.set_ents([spacy.tokens.Span(doc, 0, 2, "politician")])
    labels = NEGATIVE_LABELS & base.find_unannotated_labels(docs)
    assert labels == NEGATIVE_LABELS - {"PERSON"}
    tokens = [token for doc in generate_negative_docs(base.nlp, labels) for token in doc]
    outside_words = {token.text for token in tokens if token.ent_iob_ == "O"}
    assert outside_words & set(NEGATIVE_NAMES["GPE"]) and "said" not in outside_words
    assert outside_words.intersection(GIVEN_NAMES) <= {"Diego"}  # from San Diego
    assert not any(token.ent_type for token in tokens)


@pytest.mark.parametrize("language", MODELS_BY_LANGUAGE)
def test_every_pretrained_language_has_negative_examples(language):
    nlp = spacy.blank("xx")
    nlp.lang = language  # This selects the templates without compiling the language's tokenizer.
    docs = generate_negative_docs(nlp, {"PERSON", "GPE", "ORG"})
    assert len(docs) > 150 and all({token.ent_iob_ for token in doc} <= {"O", ""} for doc in docs)
    assert all(any(token.ent_iob_ == "O" for token in doc) for doc in docs)


def test_unrelated_label_starts_with_no_entities():
    base = BaseModel("en")
    doc = base.nlp.make_doc("we ate figs")
    doc.set_ents([spacy.tokens.Span(doc, 2, 3, "FOOD")])
    base.replace_labels(["FOOD"], [doc])
    assert not base.nlp("Angela Merkel met Tim Cook in Berlin.").ents


def test_retrained_model_has_temperature_of_last_checkpoint(model_path, menu_path, tmp_path, monkeypatch):
    temperatures = iter([1.0, 1000.0, 500.0])
    monkeypatch.setattr(trainer, "fit_temperature", lambda *_: next(temperatures))
    assert spacy.load(train(menu_path, tmp_path, base=model_path)).get_pipe(FACTORY).temperature == 500


@pytest.mark.parametrize("limit, threshold", [(160, 0.5), (159, None)])
def test_corpus_size_selects_recipe(model_path, menu_path, tmp_path, monkeypatch, limit, threshold):
    monkeypatch.setitem(COMMAND_SETTINGS["limits"], "few_examples_max_words", limit)
    tagger = spacy.load(train(menu_path, tmp_path, base=model_path, dev=menu_path)).get_pipe(FACTORY)
    assert tagger.threshold == threshold
    assert (
        get_shim(tagger.model).model_config.skip_connection
        == bool(tagger.model.attrs["balance"])
        == bool(threshold)
    )


def test_dev_score_uses_calibrated_temperature(model_path, menu_path, tmp_path, monkeypatch):
    # Each evaluation fits a different temperature. At 1000, no span reaches the threshold.
    temperatures = iter([1.0, 1000.0, 1.0])
    monkeypatch.setattr(trainer, "fit_temperature", lambda *_: next(temperatures))
    nlp = spacy.load(train(menu_path, tmp_path, base=model_path, dev=menu_path))
    assert nlp.get_pipe(FACTORY).temperature == 1 and nlp.meta["performance"]["ents_f"] > 0.9
    assert get_entity_pairs(nlp("we ate figs there")) == [("figs", "FOOD")]


def test_fine_tuned_model_has_trained_skip_connection_and_works_as_base(default_run, tmp_path):
    first_nlp = spacy.load(default_run[0] / "model-best")
    assert get_shim(first_nlp.get_pipe(FACTORY).model).weights.parameters["skip_connection.weight"].any()
    drinks = tmp_path / "drinks.tsv"
    drinks.write_text(
        "".join(f"I\tO\ndrank\tO\n{drink}\tB-DRINK\n\n" for drink in ["tea", "milk", "wine"] * 9)
    )
    second_nlp = spacy.load(
        train(drinks, tmp_path / "out", dev=drinks, base=first_nlp.path, keep_base_labels=True)
    )
    assert get_entity_pairs(second_nlp("we ate figs there")) == [("figs", "FOOD")]
    assert get_entity_pairs(second_nlp("I drank tea")) == [("tea", "DRINK")]
    assert (
        second_nlp.get_pipe(FACTORY).threshold is None
        and not second_nlp.get_pipe(FACTORY).model.attrs["balance"]
    )


def test_retrained_model_includes_dev_data_and_reports_holdout_scores(default_run, temperature):
    output, stdout = default_run
    best, holdout_model = (spacy.load(output / name) for name in ("model-best", "model-scored"))
    sizes = [len(DocBin().from_disk(find_saved_corpus(nlp, "train"))) for nlp in (best, holdout_model)]
    assert sizes == [40, 27] and find_saved_corpus(best, "dev") is None
    assert best.get_pipe(FACTORY).to_bytes() != holdout_model.get_pipe(FACTORY).to_bytes()
    assert best.get_pipe(FACTORY).temperature == holdout_model.get_pipe(FACTORY).temperature == temperature
    assert (
        best.meta["performance"] == holdout_model.meta["performance"]
        and "before the model was retrained" in stdout
    )
    assert "model-scored" in run_command("report", output / "model-best", "--output", output / "report.html")


def test_explicit_dev_data_is_excluded_from_training(model_path, menu_path, tmp_path):
    train(menu_path, tmp_path, base=model_path)
    train(menu_path, tmp_path, base=model_path, dev=menu_path, overwrite=True)
    assert not (tmp_path / "model-scored").exists()
    assert spacy.load(tmp_path / "model-best").config["paths"]["train"].endswith("train.spacy")


def test_interrupted_retraining_preserves_first_model(model_path, menu_path, tmp_path, monkeypatch):
    update = EntityTagger.update

    def interrupt_retraining(tagger, *args, **kwargs):
        if tagger.update_count == 0 and (tmp_path / "model-best").exists():
            signal.raise_signal(signal.SIGINT)
        return update(tagger, *args, **kwargs)

    monkeypatch.setattr(EntityTagger, "update", interrupt_retraining)
    with pytest.raises(Interrupted) as exception_info:
        train(menu_path, tmp_path, base=model_path)
    assert get_entity_pairs(spacy.load(exception_info.value.model)("we ate figs there")) == [("figs", "FOOD")]
    assert find_holdout_model(exception_info.value.model) == exception_info.value.model


@pytest.mark.parametrize("options", [{"base": "none"}, {"lang": "de", "recipe": "default"}, {"lang": "fi"}])
def test_options_disable_default_base(menu_path, tmp_path, options, capsys):
    assert "base" not in spacy.load(train(menu_path, tmp_path, **options)).config["paths"]
    assert ("--vectors FacebookAI/xlm-roberta-base" in capsys.readouterr().out) == (
        options.get("lang") == "fi"
    )


def test_custom_fine_tuning_recipe_keeps_learn_rate(model_path, menu_path, tmp_path):
    config = load_recipe("fine-tuning")
    config["training"]["optimizer"]["learn_rate"] = 0.0123
    config.to_disk(recipe_path := tmp_path / "custom.cfg", interpolate=False)
    tuned_nlp = spacy.load(train(menu_path, tmp_path, base=model_path, dev=menu_path, recipe=recipe_path))
    assert tuned_nlp.config["training"]["optimizer"]["learn_rate"] == 0.0123
    with pytest.raises(InputError, match="needs a base model"):
        train(menu_path, tmp_path / "other", base="none", recipe=recipe_path)


def test_replace_labels_initializes_from_overlapping_base_label(model_path):
    names, rng = {"AUTHOR": NAMES["PER"], "CITY": NAMES["LOC"]}, random.Random(0)
    docs = [make_toy_doc(VOCAB, rng, 1, names, ["AUTHOR lives in CITY ."]) for _ in range(20)]
    base = BaseModel(model_path)
    initial = get_entity_pairs(base.nlp(SENTENCE))
    base.replace_labels(["AUTHOR", "CITY", "ORG"], docs)
    renamed = {"PER": "AUTHOR", "LOC": "CITY", "ORG": "ORG"}
    assert get_entity_pairs(base.nlp(SENTENCE)) == [(text, renamed[label]) for text, label in initial] != []


def test_layer_rates_scale_parameter_updates(nlp, corpus_path):
    tagger = nlp.get_pipe(FACTORY)
    initial = get_shim(tagger.model).weights.parameters
    optimizer = AdamW(0.01, 0.0, 50.0, False, layer_rates={"output": 3.0, "lstm": 0.0, "characters": 0.5})
    tagger.update(list(SentenceWindowCorpus(corpus_path, 80)(nlp)), sgd=optimizer)
    max_deltas = {
        name: abs(array - initial[name]).max()
        for name, array in get_shim(tagger.model).weights.parameters.items()
    }

    def get_max_delta(prefix):
        return max(delta for name, delta in max_deltas.items() if name.startswith(prefix))

    # The magnitude of Adam's first update equals the learning rate.
    actual = [
        get_max_delta(prefix) for prefix in ("output", "lstm", "embedders.characters", "embedders.words")
    ]
    assert actual == pytest.approx([0.03, 0, 0.005, 0.01], rel=0.01)
    with pytest.raises(InputError, match="ouptut"):
        AdamW(0.01, 0.0, 50.0, False, layer_rates={"ouptut": 2.0})


def test_entity_replacement_preserves_context_and_labels(tmp_path):
    nlp = spacy.blank("en")
    docs = [nlp("Ada Byron, of Oslo, left."), nlp("We met Bo\nin New York")]
    for doc, spans in zip(docs, ([(0, 2, "PER"), (4, 5, "LOC")], [(2, 3, "PER"), (5, 7, "LOC")])):
        doc.set_ents([spacy.tokens.Span(doc, *span) for span in spans])
        for token in doc:
            token.is_sent_start = token.i == 0
    DocBin(docs=docs).to_disk(path := tmp_path / "train.spacy")
    examples = SentenceWindowCorpus(path, max_words=1, sentences_too=False, min_words=2000)(nlp)
    actual = {(example.predicted.text, *get_entity_pairs(example.reference)) for example in examples}
    assert actual == {
        (template.format(person, location), (person, "PER"), (location, "LOC"))
        for template in ("{}, of {}, left.", "We met {}\nin {}")
        for person in ("Ada Byron", "Bo")
        for location in ("Oslo", "New York")
    }
