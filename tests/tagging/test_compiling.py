import os
import subprocess
import sys

import pytest
from subprocess_support import simulate_plain_install

from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.tagging import compiling

# Use only NUMBA_CACHE_DIR, since other tests populate the package's cache directory.
ISOLATE_CACHE_CODE = """
from spacy_bilstm_crf.compiled import cache
directories = cache.get_cache_directories()[:1]
cache.get_cache_directories = lambda: directories
"""
COMPILE_CODE = "from spacy_bilstm_crf.cli import main; main()"
INFERENCE_CODE = r"""
from numba.core.event import install_recorder
from spacy_bilstm_crf import find_entities, load

texts = ["Dear Søren,\r\n\r\n* U.S. sales: $5m (example.com/a?b) 🙂 ＩＢＭ " + "=" * 999, " ", "Paris"]
texts += ["I can't see Mr. O'Neil in New York. " * 500, "Rene\u0301e\u200b works at Café\xa0Nero"]
with install_recorder("numba:compile") as recorder:
    for settings in ({}, {"threshold": None}, {"spans_key": "found", "runner_up_threshold": 0.01}):
        nlp = load(**settings)
        assert any(find_entities(texts, nlp))
        nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "ORG", "pattern": "Paris"}])
        assert any(doc.ents for doc in nlp.pipe(texts))
print(*{event.data["dispatcher"].__name__ for _, event in recorder.buffer}, end="")
"""


def test_compile_command_caches_every_tagging_kernel(tmp_path, monkeypatch):
    simulate_plain_install(monkeypatch)

    def run_python(code, *arguments):
        command = [sys.executable, "-c", ISOLATE_CACHE_CODE + code, *arguments]
        return subprocess.check_output(
            command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, text=True
        )

    assert str(tmp_path) in run_python(COMPILE_CODE, "compile")
    assert run_python(INFERENCE_CODE) == ""


def test_compile_fails_without_writable_cache_directory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(compiling, "get_cache_directories", lambda: [tmp_path / "file" / "cache"])
    with pytest.raises(InputError, match="NUMBA_CACHE_DIR"):
        compiling.compile_tagging()
