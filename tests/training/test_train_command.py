import json
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train as spacy_train
from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import load_config, load_meta
from toy import FOODS, NAMES, TEMPLATES, get_entity_pairs, make_toy_doc
from typer.testing import CliRunner

from spacy_bilstm_crf import FACTORY
from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.pipeline.component import EntityTagger
from spacy_bilstm_crf.pipeline.recipes import get_recipe_path
from spacy_bilstm_crf.tokenizer.tokenizer import FastTokenizer
from spacy_bilstm_crf.training import Interrupted, preparation, train

VOCAB = spacy.blank("en").vocab


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def patch_nth_call(monkeypatch, owner, name, number, action):
    """Patch `owner.name` to run `action` before the call whose 1-based index is `number`."""
    original, calls = getattr(owner, name), []

    def call_patched(*args, **kwargs):
        calls.append(args)
        if len(calls) == number:
            action()
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, call_patched)


def write_recipe(path, **training):
    overrides = {f"training.{name}": value for name, value in training.items()}
    load_config(get_recipe_path("default"), overrides).to_disk(path, interpolate=False)
    return path


def get_logged_steps(model):
    return [row["step"] for row in spacy.load(model).meta["training_log"]]


def raise_sigint():
    signal.raise_signal(signal.SIGINT)


def raise_memory_error():
    raise MemoryError


@pytest.fixture(scope="module", autouse=True)
def no_default_base(short_recipes):
    """Train from scratch by default. test_fine_tuning.py covers the English base model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparation, "qualify_language", lambda _: preparation.NO_BASE)
        yield


@pytest.fixture(scope="module")
def trained_run(no_default_base, menu_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    (directory / "vectors.txt").write_text("".join(f"{food} 1 {index}\n" for index, food in enumerate(FOODS)))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        result = run_command(
            "train", menu_path, "--output", "a $5 menu", "--vectors", "vectors.txt", "--seed", "3"
        )
    return directory / "a $5 menu", result.output


@pytest.fixture
def existing_output(trained_run, tmp_path):
    return shutil.copytree(trained_run[0], tmp_path / "model")


def test_train_prints_scores_and_load_statement(trained_run, monkeypatch):
    output, stdout = trained_run
    assert ["FOOD", "100.00", "100.00", "100.00", "4"] in [line.split() for line in stdout.splitlines()]
    monkeypatch.chdir(output.parent)
    namespace = {}
    exec(stdout.splitlines()[-1].removeprefix("Load it in Python: "), namespace)
    assert get_entity_pairs(namespace["nlp"]("we ate figs there")) == [("figs", "FOOD")]


def test_spacy_train_reproduces_run_from_other_directory(trained_run, tmp_path):
    assert load_config(trained_run[0] / "config.cfg", interpolate=True)["training"]["seed"] == 3
    spacy_train(trained_run[0] / "config.cfg", tmp_path)
    assert (
        read_files(tmp_path / "model-best" / FACTORY)
        == read_files(trained_run[0] / "model-best" / FACTORY)
        != {}
    )


def test_report_finds_corpus_and_log_in_moved_directory(existing_output, tmp_path):
    stdout = run_command("report", existing_output / "model-best", "--output", tmp_path / "a.html").output
    assert f"Read 36 entities from {existing_output}" in stdout
    page = (tmp_path / "a.html").read_text(encoding="utf8")
    assert "Seen with this label" in page and "Dev F1 (%) over the run" in page


def test_files_and_directories_form_one_corpus(menu_path, tmp_path):
    (tmp_path / "more").mkdir()
    for drink in ("tea", "milk"):
        record = {"text": f"we drank {drink}", "entities": [[9, 9 + len(drink), "DRINK"]]}
        (tmp_path / "more" / f"{drink}.jsonl").write_text(json.dumps(record))
    dev = ["--dev", menu_path, "--dev", tmp_path / "more"]
    stdout = run_command("train", menu_path, tmp_path / "more", *dev, "--output", tmp_path / "model").output
    assert stdout.count("Read 42 entities") == 2
    assert spacy.load(tmp_path / "model" / "model-best").get_pipe(FACTORY).labels == ("DRINK", "FOOD")


def test_existing_model_is_replaced_only_with_overwrite(existing_output, menu_path):
    before = read_files(existing_output)
    with pytest.raises(InputError, match="--overwrite"):
        run_command("train", menu_path, "--output", existing_output)
    assert read_files(existing_output) == before
    saved_corpus = existing_output / "inputs-1" / "train.spacy"
    run_command(
        "train", saved_corpus, "--dev", menu_path, "--output", existing_output, "--overwrite", "--lang", "de"
    )
    assert spacy.load(existing_output / "model-best").lang == "de"
    assert saved_corpus.read_bytes() == before[Path("inputs-1/train.spacy")]
    names = ["config.cfg", "inputs-1", "inputs-2", "model-best", "model-last"]
    assert sorted(path.name for path in existing_output.iterdir()) == names


def test_failure_before_first_checkpoint_leaves_output_unchanged(
    existing_output, menu_path, monkeypatch, tmp_path
):
    before = read_files(existing_output)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch_nth_call(patch, EntityTagger, "update", 3, raise_memory_error)
        run_command("train", menu_path, "--output", existing_output, "--overwrite")
    assert read_files(existing_output) == before
    patch_nth_call(monkeypatch, EntityTagger, "update", 3, raise_sigint)
    assert run_command("train", menu_path, "--output", tmp_path / "new").exit_code == 130
    assert read_files(tmp_path / "new") == {}


def test_failure_after_checkpoint_preserves_both_models(existing_output, menu_path, monkeypatch):
    before = read_files(existing_output)
    patch_nth_call(monkeypatch, EntityTagger, "update", 13, raise_memory_error)
    with pytest.raises(MemoryError):
        run_command("train", menu_path, "--output", existing_output, "--overwrite")
    assert read_files(existing_output).items() >= before.items()
    [unfinished] = existing_output.glob("unfinished-*")
    assert Path(spacy.load(unfinished / "model-best").config["paths"]["train"]).exists()


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name
)
def test_stop_signal_saves_partial_model_beside_existing_model(
    existing_output, menu_path, monkeypatch, number
):
    before, handler = (
        read_files(existing_output),
        signal.signal(number, lambda *_: pytest.fail("Not handled.")),
    )
    patch_nth_call(monkeypatch, EntityTagger, "update", 13, lambda: signal.raise_signal(number))
    try:
        result = run_command("train", menu_path, "--output", existing_output, "--overwrite")
    finally:
        signal.signal(number, handler)
    assert read_files(existing_output).items() >= before.items()
    partial_model = existing_output / "unfinished-1" / "model-best"
    assert result.exit_code == 130 and f"spacy.load('{partial_model}')" in result.output
    assert get_logged_steps(partial_model) == [0, 10]


def test_ignored_sighup_does_not_stop_run(menu_path, tmp_path, monkeypatch):
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    patch_nth_call(monkeypatch, EntityTagger, "update", 3, lambda: signal.raise_signal(signal.SIGHUP))
    try:
        assert get_logged_steps(train(menu_path, tmp_path))[-1] == 30
    finally:
        signal.signal(signal.SIGHUP, handler)


def test_sigint_during_save_is_deferred(menu_path, tmp_path, monkeypatch):
    handler = signal.getsignal(signal.SIGINT)
    patch_nth_call(monkeypatch, Language, "to_disk", 1, raise_sigint)
    with pytest.raises(Interrupted) as exception_info:
        train(menu_path, tmp_path)
    assert exception_info.value.model == tmp_path / "model-best" and get_logged_steps(
        exception_info.value.model
    ) == [0, 10]
    assert signal.getsignal(signal.SIGINT) == handler


def test_best_model_is_always_complete_or_absent(menu_path, tmp_path, monkeypatch):
    """Snapshot `model-best` before each update, file copy and directory removal."""
    best, snapshots = tmp_path / "model-best", []

    def patch_with_snapshot(owner, name):
        original = getattr(owner, name)

        def call_patched(*args, **kwargs):
            steps = best.exists() and [row["step"] for row in load_meta(best / "meta.json")["training_log"]]
            snapshots.append((name, steps and read_files(best).keys()))
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, call_patched)

    for owner, name in ((EntityTagger, "update"), (shutil, "copyfile"), (shutil, "rmtree")):
        patch_with_snapshot(owner, name)
    train(menu_path, tmp_path)
    assert [bool(names) for call, names in snapshots if call == "update"] == [False] * 11 + [True] * 20
    states = [names for _, names in snapshots]
    first = states.index(complete_names := read_files(best).keys())
    assert not any(states[:first]) and all(names == complete_names for names in states[first:])


def test_final_step_is_evaluated_in_non_main_thread(menu_path, tmp_path):
    recipe = write_recipe(tmp_path / "custom.cfg", max_steps=25, eval_frequency=100)
    with ThreadPoolExecutor() as pool:
        model = pool.submit(train, str(menu_path), str(tmp_path / "model"), recipe=recipe).result()
    assert get_logged_steps(model) == [0, 25]
    assert get_entity_pairs(spacy.load(model)("we ate figs there")) == [("figs", "FOOD")]


def test_summary_table_matches_best_logged_score(tmp_path):
    # The data has sentence starts, which only some scoring methods use, and ambiguous names.
    rng, names = random.Random(0), {label: [*NAMES[label], "Jordan", "Avon"] for label in NAMES}
    DocBin(docs=[make_toy_doc(VOCAB, rng, 5, names) for _ in range(40)]).to_disk(data := tmp_path / "a.spacy")
    rows = [line.split() for line in run_command("train", data, "--output", tmp_path).output.splitlines()]
    best = max((row[-3:] for row in rows if row and row[0].endswith("/30")), key=lambda row: float(row[-1]))
    assert [row[2:5] for row in rows if row[:2] == ["All", "labels"]] == [best] and 0 < float(best[-1]) < 100


def test_dev_document_may_exceed_max_length(menu_path, tmp_path):
    sentence = f"we ate figs there {'x' * 60} {'y' * 60} {'z' * 60}. "
    spans = [[start + 7, start + 11, "FOOD"] for start in range(0, 5000 * len(sentence), len(sentence))]
    (dev := tmp_path / "dev.jsonl").write_text(json.dumps({"text": sentence * 5000, "entities": spans}))
    assert 5000 * len(sentence) > spacy.blank("en").max_length
    recipe = write_recipe(tmp_path / "custom.cfg", max_steps=30, eval_frequency=30, dev_corpus="corpora.dev")
    stdout = run_command("train", menu_path, "--dev", dev, "--output", tmp_path, "--recipe", recipe).output
    assert [line.split()[2::2] for line in stdout.splitlines() if line.startswith("FOOD")] == [
        ["100.00", "5,000"]
    ]


def test_keep_base_labels_preserves_unannotated_labels(model_path, menu_path, tmp_path):
    recipe = write_recipe(
        tmp_path / "longer.cfg", max_steps=200, eval_frequency=100, **{"batcher.words": 300}
    )
    rng, templates = random.Random(0), ["PER ate FOOD in LOC .", "ORG sold FOOD to PER .", *TEMPLATES]
    docs = [make_toy_doc(VOCAB, rng, 3, NAMES | {"FOOD": FOODS}, templates) for _ in range(80)]
    for doc in docs:
        doc.ents = [span for span in doc.ents if span.label_ == "FOOD"]
    DocBin(docs=docs).to_disk(data := tmp_path / "food.spacy")
    before = read_files(model_path)
    options = ["--base", model_path, "--keep-base-labels", "--recipe", recipe]
    result = run_command("train", data, "--output", tmp_path, *options)
    tuned_nlp = spacy.load(tmp_path / "model-best")
    assert get_entity_pairs(tuned_nlp("Mary ate figs in Oslo.")) == [
        ("Mary", "PER"),
        ("figs", "FOOD"),
        ("Oslo", "LOC"),
    ]
    # Unannotated entities of the base's labels are not errors, in the logged or the final scores.
    assert tuned_nlp.meta["performance"]["ents_p"] > 0.8
    assert "PER" not in result.output
    assert read_files(model_path) == before

    result = run_command(
        "train", menu_path, "--output", tmp_path, "--base", tmp_path / "model-best", "--overwrite"
    )
    assert "dropped without --keep-base-labels: LOC, ORG, PER" in result.output
    assert spacy.load(tmp_path / "model-best").get_pipe(FACTORY).annotated_labels is None


def test_keep_base_labels_has_no_effect_without_extra_labels(trained_run, menu_path, tmp_path):
    base = trained_run[0] / "model-best"
    keep_model, plain_model = (
        train(menu_path, tmp_path / str(keep), base=base, keep_base_labels=keep) for keep in (True, False)
    )
    assert read_files(keep_model / FACTORY) == read_files(plain_model / FACTORY) != read_files(base / FACTORY)


def test_default_recipe_lowers_learn_rate_for_base_model(model_path, menu_path, tmp_path):
    tuned_nlp = spacy.load(train(menu_path, tmp_path, base=model_path, recipe="default"))
    assert tuned_nlp.config["training"]["optimizer"]["learn_rate"] == 0.001


def test_base_model_provides_names_tokenizer_sentencizer_and_attribution(model_path, temperature, tmp_path):
    base = spacy.load(model_path)
    base.rename_pipe(FACTORY, "ner")
    base.add_pipe("bilstm_sentencizer")
    base.tokenizer.add_special_case("figroll", [{"ORTH": "fig"}, {"ORTH": "roll"}])
    attribution = {
        "author": "A. Maker",
        "license": "CC BY 4.0",
        "notes": "Say so.",
        "sources": [{"name": "Menus"}],
    }
    base.meta.update(attribution)
    base.to_disk(tmp_path / "base")
    records = [{"text": f"we ate {index} figroll", "entities": [[10, 13, "FOOD"]]} for index in range(10, 40)]
    (data := tmp_path / "rolls.jsonl").write_text("\n".join(map(json.dumps, records)))
    train(data, tmp_path / "first", base=tmp_path / "base")
    spacy_train(tmp_path / "first" / "config.cfg", tmp_path / "again")
    for run in ("first", "again"):
        tuned_nlp = spacy.load(tmp_path / run / "model-best")
        assert tuned_nlp.pipe_names == ["ner", "bilstm_sentencizer"]
        assert {key: tuned_nlp.meta[key] for key in attribution} == attribution
        assert get_entity_pairs(tuned_nlp("we ate 7 figroll")) == [("fig", "FOOD")]
        assert len(list(tuned_nlp("We ate. It was good.").sents)) == 2
        weights = tuned_nlp.config["training"]["score_weights"]
        assert {key: weight for key, weight in weights.items() if weight} == {"ents_f": 1.0}
        assert (
            tuned_nlp.meta["training_log"][0]["loss"] > 0
            and tuned_nlp.get_pipe("ner").temperature == temperature
        )


def test_calibration_callback_in_recipe_sets_temperature(menu_path, temperature, tmp_path):
    callback = {"@callbacks": "spacy-bilstm-crf.Calibrate.v1"}
    settings = {"max_steps": 4, "eval_frequency": 2, "dev_corpus": "corpora.dev", "before_to_disk": callback}
    model = train(menu_path, tmp_path, recipe=write_recipe(tmp_path / "custom.cfg", **settings))
    assert spacy.load(model).get_pipe(FACTORY).temperature == temperature


def test_saved_corpus_uses_model_tokenization(tmp_path):
    texts = [f"<td>{food}</td><td>{price}</td>" for food in FOODS for price in range(4)]
    records = [{"text": text, "entities": [[4, text.index("</"), "FOOD"]]} for text in texts]
    (data := tmp_path / "cells.jsonl").write_text("\n".join(map(json.dumps, records)))
    nlp = spacy.load(train(data, tmp_path))
    docs = DocBin().from_disk(tmp_path / "inputs-1" / "train.spacy").get_docs(nlp.vocab)
    assert all(
        [token.text for token in doc] == [token.text for token in nlp.make_doc(doc.text)] for doc in docs
    )
    assert get_entity_pairs(nlp("<td>fi\u00adgs</td><td>9</td>")) == [("fi\u00adgs", "FOOD")]
    assert nlp.get_pipe_config(FACTORY)["model"]["normalize"]


def test_base_spacy_tokenizer_becomes_equivalent_fast_tokenizer(model_path, menu_path, tmp_path):
    base, text = spacy.blank("en"), "<td>figs</td> in Lisbon[2]"
    base.add_pipe(FACTORY, source=spacy.load(model_path))
    base.to_disk(tmp_path / "base")
    tuned_nlp = spacy.load(train(menu_path, tmp_path, base=tmp_path / "base"))
    assert [token.text for token in tuned_nlp.make_doc(text)] == [token.text for token in base.make_doc(text)]
    assert isinstance(tuned_nlp.tokenizer, FastTokenizer)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--keep-base-labels", "--base", "none"], "needs a base model"),
        (["--base", "en", "--vectors", "vectors.txt"], "keeps the vectors"),
        (["--base", "no-such-model"], "no pipeline"),
        (["--vectors", "no-such-file.txt"], "no vector file"),
        (["--lang", "zz"], "--lang zz"),
        (["--base", "en", "--lang", "de"], "keeps its language"),
        (["--recipe", "no/such.cfg"], "no config file"),
        (["--recipe", __file__], "not a config"),
        (["--dev", "no-such-file.tsv"], "cannot be read"),
    ],
)
def test_invalid_options_are_rejected_before_writing(menu_path, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_command("train", menu_path, "--output", tmp_path / "model", *options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_concurrent_run_on_same_output_is_rejected(menu_path, tmp_path, monkeypatch, overwrite):
    def start_second_run():
        with pytest.raises(InputError, match="Another run is writing"):
            train(menu_path, tmp_path, lang="de", overwrite=overwrite)

    patch_nth_call(monkeypatch, EntityTagger, "update", 1, start_second_run)
    assert spacy.load(train(menu_path, tmp_path)).lang == "en"
    names = ["config.cfg", "inputs-1", "model-best", "model-last"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names
