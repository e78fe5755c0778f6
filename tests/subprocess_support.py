"""Helpers for the tests that start Python processes."""

import os
from pathlib import Path


def simulate_plain_install(monkeypatch):
    """Hide the training extras from child processes. Importing them is most of spaCy's start-up time."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("plain_install")), prepend=os.pathsep)
