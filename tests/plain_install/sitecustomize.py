"""Hides torch and transformers from a process that has this directory on its PYTHONPATH."""

import sys

import catalogue

sys.modules.update(dict.fromkeys(["torch", "transformers", "tokenizers"]))
points = catalogue.AVAILABLE_ENTRY_POINTS
catalogue.AVAILABLE_ENTRY_POINTS = type(points)(item for item in points if "transformers" not in item.module)
