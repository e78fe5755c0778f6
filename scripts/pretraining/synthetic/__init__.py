"""Seeded synthetic training text: messages, forms, lists, tables, markup and chat."""

from .coarse_labels import COARSE_LABELS, to_coarse_record
from .generator import generate_records

__all__ = ["COARSE_LABELS", "generate_records", "to_coarse_record"]
