"""Replacing names, e-mail addresses and phone numbers with placeholders."""

lazy from .redactor import Redactor
lazy from .run import redact_files

__all__ = ["Redactor", "redact_files"]
