"""Assigns a placeholder to each identity in a document."""

import base64
import hmac
from collections.abc import Sequence
from pathlib import Path

import regex

from ..errors import InputError
from .edits import Field
from .labels import PERSON, RULE_LABELS
from .names import Identity

MIN_KEY_BYTES = 16

_LABEL_SEPARATOR = regex.compile(r"[^A-Z0-9]+")
_DIGEST_CHARACTERS = 12  # 60 bits: a collision among a million people has a probability below 1e-6.
_PLACEHOLDER = regex.compile(rf"\[(?:{'|'.join([PERSON, *sorted(RULE_LABELS)])})_(?:\d+|[A-Z2-7]{{12}})\]")
# This has no brackets, which a placeholder in a path lacks, and it covers the labels of models and patterns.
_NUMBERED_NAME = regex.compile(r"\b[A-Z][A-Z\d_]{0,60}_\d+")


def read_key(key_file: str | Path) -> bytes:
    """Return the contents of `key_file` without surrounding whitespace, which editors may change."""
    try:
        key = Path(key_file).read_bytes().strip()
    except OSError as error:
        raise InputError(f"Cannot read the key file {key_file}: {error.strerror}.") from None
    if len(key) < MIN_KEY_BYTES:
        raise InputError(
            f"The key file {key_file} must have at least {MIN_KEY_BYTES} bytes, got {len(key)}. "
            f"Create one with: openssl rand -hex 32"
        )
    return key


def find_placeholders(text: str) -> list[regex.Match[str]]:
    """Return the placeholders that `text` already contains."""
    return list(_PLACEHOLDER.finditer(text)) if "_" in text else []


class PlaceholderTable:
    """Numbers the identities of one document or, given a `key`, derives their suffixes from an HMAC."""

    def __init__(self, fields: Sequence[Field], key: bytes | None) -> None:
        self._key = key
        self._placeholders: dict[Identity, str] = {}
        self._reserved = {name for text, *_ in fields if "_" in text for name in _NUMBERED_NAME.findall(text)}
        self._first_number = max((field.first_number for field in fields), default=1)
        self._next_numbers: dict[str, int] = {}

    def get_placeholder(self, identity: Identity) -> str:
        """Return the placeholder of `identity`, creating it on first use."""
        if identity not in self._placeholders:
            label, words = identity
            prefix = _LABEL_SEPARATOR.sub("_", label)
            self._placeholders[identity] = f"[{prefix}_{self._create_suffix(prefix, words)}]"
        return self._placeholders[identity]

    def _create_suffix(self, prefix: str, words: frozenset[str]) -> str:
        if self._key:
            message = "\0".join([prefix, *sorted(words)]).encode(errors="surrogatepass")
            return base64.b32encode(hmac.digest(self._key, message, "sha256")).decode()[:_DIGEST_CHARACTERS]
        number = self._next_numbers.get(prefix, self._first_number)
        while f"{prefix}_{number}" in self._reserved:
            number += 1
        self._next_numbers[prefix] = number + 1
        return str(number)
