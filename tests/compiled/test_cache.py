"""The disk cache for compiled code. Reimporting a small package simulates a new process."""

import importlib
import sys
from pathlib import Path

import numba
import pytest

from spacy_bilstm_crf.compiled import cache

CALLER_SOURCE = """
from spacy_bilstm_crf.compiled.jit import jit
from .helper import add_constant

@jit()
def compute_result(number):
    return add_constant(number)
"""
HELPER_SOURCE = """
from spacy_bilstm_crf.compiled.jit import jit

@jit(internal=True)
def add_constant(number):
    return number + {}
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    (package := tmp_path / "example").mkdir()
    (package / "caller.py").write_text(CALLER_SOURCE)
    (package / "helper.py").write_text(HELPER_SOURCE.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "get_cache_directories", lambda: [package / "__pycache__", tmp_path / "user"])
    return package


def reimport_and_call():
    """Reimport the package, call its function, and return (result, whether compilation was needed)."""
    cache._scan_source.cache_clear()
    cache._hash_dependencies.cache_clear()
    for name in ("example", "example.caller", "example.helper"):
        sys.modules.pop(name, None)
    function = importlib.import_module("example.caller").compute_result
    return function(10), bool(function.stats.cache_misses)


def make_read_only(monkeypatch, directory):
    """Make writes under `directory` fail. File permissions would not apply to root."""
    write_bytes_unpatched = Path.write_bytes

    def write_if_permitted(path, data):
        if path.is_relative_to(directory):
            raise PermissionError(path)
        return write_bytes_unpatched(path, data)

    monkeypatch.setattr(Path, "write_bytes", write_if_permitted)


def test_cache_loads_from_read_only_installation(package, monkeypatch):
    assert reimport_and_call() == (11, True)
    make_read_only(monkeypatch, package.parent)
    assert reimport_and_call() == (11, False)


def test_cache_falls_back_to_user_directory(package, monkeypatch):
    make_read_only(monkeypatch, package)
    assert [reimport_and_call(), reimport_and_call()] == [(11, True), (11, False)]


def test_cache_recompiles_without_writable_directory(package, monkeypatch):
    make_read_only(monkeypatch, package.parent)
    assert [reimport_and_call(), reimport_and_call()] == [(11, True), (11, True)]


def test_dependency_change_invalidates_and_deletes_cache_entry(package):
    reimport_and_call()
    (package / "helper.py").write_text(HELPER_SOURCE.format(2))
    assert [reimport_and_call(), reimport_and_call()] == [(12, True), (12, False)]
    assert len(list(package.glob("__pycache__/example.*"))) == 1


def test_new_caller_links_cached_function(package):
    reimport_and_call()
    assert reimport_and_call() == (11, False)
    cached_function = sys.modules["example.caller"].compute_result
    assert numba.njit(lambda number: 2 * cached_function(number))(10) == 22


@pytest.mark.parametrize(
    "corrupt_data",
    [lambda data: b"", lambda data: data[:999], lambda data: data[:999] + b"\xff" * 8 + data[1007:]],
)
def test_cache_replaces_corrupt_entry(package, corrupt_data):
    reimport_and_call()
    (cache_path,) = package.glob("__pycache__/example.*")
    cache_path.write_bytes(corrupt_data(cache_path.read_bytes()))
    assert [reimport_and_call(), reimport_and_call()] == [(11, True), (11, False)]
