"""Worker processes, resuming and locking in `redact`."""

import json
import pickle
import signal

import pandas as pd
import pytest
from job_support import call_after_batches, raise_keyboard_interrupt, run_without_spacy, save_rule_pipeline
from subprocess_support import simulate_plain_install

from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.io.partial import JobOutput
from spacy_bilstm_crf.redaction import Redactor, redact_files, stream
from spacy_bilstm_crf.redaction.keys import HEADING

TEXTS = [f"Maria Lopez rang about invoice {number}." for number in range(40)]


@pytest.fixture(scope="module")
def ruler_path(ruler, tmp_path_factory):
    ruler.to_disk(path := tmp_path_factory.mktemp("ruler"))
    return str(path)


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    """Return a directory with a file in each format, and an invalid one. Batches hold about five records."""
    monkeypatch.setattr(stream, "BATCH_CHARACTERS", 1000)
    (directory := tmp_path / "in").mkdir()
    frame = pd.DataFrame({"text": TEXTS, "Surname": "Vik"})
    frame.to_csv(directory / "a.csv", index=False)
    frame.to_json(directory / "b.jsonl", orient="records", lines=True)
    (directory / "c.txt").write_bytes(b"Ana Lopez \xff")
    frame.to_parquet(directory / "d.parquet")
    frame.to_excel(directory / "e.xlsx", index=False)
    (directory / "from Ana Lopez.txt").write_text("Lopez wrote.")
    (directory / "to Don Li.txt").touch()
    return directory


def read_outputs(directory):
    """Map each file name in `directory` to its bytes or, since workbooks have timestamps, to its values."""
    return {
        path.name: pd.read_excel(path).to_dict() if path.suffix == ".xlsx" else path.read_bytes()
        for path in directory.iterdir()
    }


def interrupt_job(monkeypatch, batch_count, *paths, **options):
    call_after_batches(monkeypatch, batch_count, raise_keyboard_interrupt)
    with pytest.raises(KeyboardInterrupt):
        redact_files(*paths, **options)


def test_worker_processes_match_serial_run_without_spacy_in_parent(input_directory, tmp_path, monkeypatch):
    simulate_plain_install(monkeypatch)
    (input_directory / "f.txt").write_text("Die Rechnung wurde gestern von Markus Vogel bezahlt.")
    expected = redact_files(input_directory, tmp_path / "serial")
    assert (expected.n_files, expected.n_files_left_out) == (7, 1)
    paths, summary_path = (str(input_directory), str(tmp_path / "parallel")), tmp_path / "summary.pickle"
    run_without_spacy(
        "import pathlib, pickle\n"
        "from spacy_bilstm_crf.redaction import redact_files, stream\n"
        f"stream.BATCH_CHARACTERS = {stream.BATCH_CHARACTERS}\n"
        f"pathlib.Path({str(summary_path)!r}).write_bytes(pickle.dumps(redact_files(*{paths}, processes=2)))"
    )
    assert pickle.loads(summary_path.read_bytes()) == expected
    assert read_outputs(tmp_path / "parallel") == read_outputs(tmp_path / "serial")


def test_resumed_job_matches_uninterrupted_job(ruler_path, input_directory, tmp_path, monkeypatch, capsys):
    document_counts, find_edits = [], Redactor.find_edits

    def count_documents(redactor, documents):
        document_counts.append(sum(field.name != HEADING for document in documents for field in document))
        return find_edits(redactor, documents)

    monkeypatch.setattr(Redactor, "find_edits", count_documents)
    expected = redact_files(input_directory, tmp_path / "expected", model=ruler_path)
    total_count = sum(document_counts)
    for batch_count in (5, 12):
        interrupt_job(monkeypatch, batch_count, input_directory, tmp_path / "out", model=ruler_path)
    assert redact_files(input_directory, tmp_path / "out", model=ruler_path) == expected
    assert "Resuming after" in capsys.readouterr().err
    assert read_outputs(tmp_path / "out") == read_outputs(tmp_path / "expected")
    assert sum(document_counts) == 2 * total_count


def test_partial_directory_contains_no_unredacted_text(ruler_path, input_directory, tmp_path, monkeypatch):
    interrupt_job(monkeypatch, 12, input_directory, tmp_path / "out", model=ruler_path)
    [partial_directory] = (tmp_path / "out").iterdir()
    contents = {path.name: path.read_bytes() for path in partial_directory.iterdir()}
    assert b"[PERSON_1]" in contents["part-000000"]
    assert b"invoice" not in contents["part-000000"]
    assert not any(name in content for content in contents.values() for name in (b"Lopez", b"Vik"))


@pytest.mark.parametrize(("input_name", "output_name"), [("in", "out"), ("in/a.csv", "out.csv")])
def test_resume_rejects_changed_input_option_or_model(
    ruler_path, input_directory, tmp_path, monkeypatch, input_name, output_name
):
    paths = tmp_path / input_name, tmp_path / output_name
    interrupt_job(monkeypatch, 3, *paths, model=ruler_path)
    with pytest.raises(InputError, match="a different --labels"):
        redact_files(*paths, model=ruler_path, labels=["ORG"])
    with pytest.raises(InputError, match="a different --model"):
        redact_files(*paths, model=save_rule_pipeline(tmp_path / "other"))
    csv_path = input_directory / "a.csv"
    csv_path.write_text(csv_path.read_text().replace("invoice 7", "Don Li"))
    with pytest.raises(InputError, match="a different input"):
        redact_files(*paths, model=ruler_path)


def test_job_resumes_after_invalid_last_row_is_repaired(ruler_path, input_directory, tmp_path):
    paths = input_directory / "a.csv", tmp_path / "out.csv"
    content = paths[0].read_text()
    paths[0].write_text(f'{content}"Don Li')
    with pytest.raises(InputError, match="not valid CSV"):
        redact_files(*paths, model=ruler_path)
    paths[0].write_text(f'{content}"Don Li",\n')
    redact_files(*paths, model=ruler_path)
    assert paths[1].read_text().endswith('invoice 39.,[PERSON_2]\n"[PERSON_1]",\n')


def test_output_lock_rejects_concurrent_run(ruler_path, input_directory, tmp_path, monkeypatch):
    paths = input_directory / "b.jsonl", tmp_path / "out.jsonl"

    def start_second_run():
        with pytest.raises(InputError, match="Another run"):
            redact_files(*paths, model=ruler_path)

    call_after_batches(monkeypatch, 1, start_second_run)
    redact_files(*paths, model=ruler_path)
    texts = [json.loads(line)["text"] for line in paths[1].read_text().splitlines()]
    assert texts == [text.replace("Maria Lopez", "[PERSON_1]") for text in TEXTS]


def test_output_lock_rejects_concurrent_directory_run(ruler_path, input_directory, tmp_path, monkeypatch):
    def start_second_run():
        with pytest.raises(InputError, match="Another run"):
            redact_files(input_directory, tmp_path / "out", model=ruler_path, overwrite=True)

    call_after_batches(monkeypatch, 1, start_second_run)
    assert redact_files(input_directory, tmp_path / "out", model=ruler_path).n_files == 6
    assert len(list((tmp_path / "out").iterdir())) == 6


def test_output_that_appears_before_lock_is_not_overwritten(ruler, input_directory, tmp_path, monkeypatch):
    lock_directory = JobOutput._lock_directory

    def finish_other_run(output, directory):
        lock_directory(output, directory)
        (tmp_path / "out" / "a.csv").write_text("other run")

    monkeypatch.setattr(JobOutput, "_lock_directory", finish_other_run)
    with pytest.raises(InputError, match="is not empty"):
        redact_files(input_directory, tmp_path / "out", model=ruler)
    assert read_outputs(tmp_path / "out") == {"a.csv": b"other run"}


def test_sigterm_saves_progress_and_leaves_no_partial_copy(
    ruler_path, input_directory, tmp_path, monkeypatch
):
    paths = input_directory / "a.csv", tmp_path / "out.csv"
    call_after_batches(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        redact_files(*paths, model=ruler_path)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert not list(tmp_path.rglob("out.csv")) and not list(tmp_path.rglob("output*"))
    assert redact_files(*paths, model=ruler_path).replaced == {"PERSON": 80}
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out.csv"}


def test_sigint_during_final_moves_leaves_complete_directory(ruler, input_directory, tmp_path, monkeypatch):
    def interrupt_and_move(source, target):
        signal.raise_signal(signal.SIGINT)
        source.replace(target)

    monkeypatch.setattr("spacy_bilstm_crf.redaction.directory.replace_file", interrupt_and_move)
    redact_files(input_directory, tmp_path / "out", model=ruler)
    assert len(list((tmp_path / "out").iterdir())) == 6


def test_resume_rejects_changed_key_and_stores_no_secret(ruler_path, input_directory, tmp_path, monkeypatch):
    paths = input_directory / "a.csv", tmp_path / "out.csv"
    (key_file := tmp_path / "key").write_text("correct horse battery staple, and then some")
    options = {"key_file": key_file, "allowlist": ["Don Li"], "patterns": ["CODE=Zebra-\\d+"]}
    interrupt_job(monkeypatch, 3, *paths, model=ruler_path, **options)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out.csv.unfinished").iterdir())
    assert not any(secret in stored for secret in (b"horse", b"Don Li", b"Zebra"))
    for option, changed in {
        "--allowlist": {"allowlist": ["Ana"]},
        "--pattern": {"patterns": {"CODE": "x"}},
        "--exclude": {"exclude": "PHONE"},
    }.items():
        with pytest.raises(InputError, match=f"a different {option}"):
            redact_files(*paths, model=ruler_path, **options | changed)
    key_file.write_text("another key of a sufficient length, and then some")
    with pytest.raises(InputError, match="a different --key-file"):
        redact_files(*paths, model=ruler_path, **options)


def test_invalid_model_option_leaves_no_output_directory(ruler, input_directory, tmp_path):
    with pytest.raises(InputError, match="processes=2 needs model to be a name or path"):
        redact_files(input_directory, tmp_path / "out", model=ruler, processes=2)
    with pytest.raises(InputError, match="missing"):
        redact_files(input_directory, tmp_path / "out", model=tmp_path / "missing")
    assert not (tmp_path / "out").exists()
