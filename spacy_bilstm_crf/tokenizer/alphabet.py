"""A partition of the characters into classes that a tokenizer's patterns cannot tell apart."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import xor

import numpy as np

from . import regex_matcher as matcher

type Atom = tuple[str, int]  # the source and flags of a regex that matches one character
type ClassSet = int  # a bitmask of classes

# Latin, Greek and Cyrillic; extended letters, punctuation and symbols; the last whitespace character; emoji.
_RANGES = [(0, 0x530), (0x1680, 0x1681), (0x1E00, 0x2C00), (0x3000, 0x3001), (0x1F000, 0x1FB00)]
_CODE_POINTS = np.concatenate([np.arange(*limits, dtype=np.uint32) for limits in _RANGES])
_CHARACTERS = _CODE_POINTS.tobytes().decode("utf-32-le")

LETTER: Atom = "[A-Za-zÀ-ÖØ-öø-ſЀ-џ]", 0
_FLAG_ATOMS: dict[Atom, int] = {
    (r"\s", 0): matcher.IS_SPACE | matcher.IS_UNSUPPORTED,
    (r"[^\W_]", 0): matcher.IS_ALPHANUMERIC,
    ("[^A-Za-z0-9]", 0): matcher.IS_NOT_ASCII_ALPHANUMERIC,
}

_ESCAPES = re.compile(r"\\\\|((?:\\(?:u(?!00[0-7]).{4}|U(?!000000[0-7]).{8})-?)+)")


def compile_regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Call `re.compile` with non-ASCII escapes decoded. It parses spaCy's thousands of them slowly."""
    decoded = _ESCAPES.sub(
        lambda match: match[1].encode().decode("unicode_escape") if match[1] else match[0], source
    )
    return re.compile(decoded, flags)


def _find_runs(source: str, flags: int) -> Iterator[tuple[int, int]]:
    """Yield the index ranges of `_CHARACTERS` that the atom matches."""
    is_literal = source[0] != "." if len(source) == 1 else len(source) == 2 and not source[1].isalpha()
    if not is_literal or flags & re.IGNORECASE:
        yield from map(re.Match.span, compile_regex(f"{source}+", flags).finditer(_CHARACTERS))
    elif (index := _CHARACTERS.find(source[-1])) >= 0:  # Most atoms are literals, and compiling them is slow.
        yield index, index + 1


def _unpack_bits(masks: Iterable[int], bit_count: int) -> np.ndarray:
    byte_count = bit_count // 8 + 1
    packed = np.frombuffer(b"".join([mask.to_bytes(byte_count, "little") for mask in masks]), np.uint8)
    return np.unpackbits(packed.reshape(-1, byte_count), axis=1, count=bit_count, bitorder="little")


class Alphabet:
    """The classes that `atoms` induce. `re` itself decides which characters each atom matches."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        atoms = dict.fromkeys([LETTER, *_FLAG_ATOMS, *atoms])
        toggles = [0] * (len(_CHARACTERS) + 1)
        for index, atom in enumerate(atoms):
            for start, end in _find_runs(*atom):
                toggles[start] ^= 1 << index
                toggles[end] ^= 1 << index
        # A character's signature has a bit for each atom. Only the index after the last character has none.
        signatures = list(accumulate(toggles, xor))
        classes = {signature: index for index, signature in enumerate(dict.fromkeys([0, *signatures]))}
        self._classes = np.array(list(map(classes.__getitem__, signatures[:-1])))
        self._class_count = len(classes)
        memberships = np.packbits(_unpack_bits(classes, len(atoms)).T, axis=1, bitorder="little")
        self.class_sets = {
            atom: int.from_bytes(row.tobytes(), "little") for atom, row in zip(atoms, memberships)
        }
        self.all_classes: ClassSet = (1 << len(classes)) - 1

    def build_row(self, class_sets: Sequence[ClassSet]) -> np.ndarray:
        """Return, for each class, the bitmask of those of `class_sets` that contain it."""
        return (1 << np.arange(len(class_sets))) @ _unpack_bits(class_sets, self._class_count)

    def build_descriptors(self, flags: np.ndarray) -> np.ndarray:
        """Return `Program.descriptors`, given the TRIGGER and FIRST `flags` of each class."""
        for atom, flag in _FLAG_ATOMS.items():
            flags = flags | flag * self.build_row([self.class_sets[atom]])
        descriptors = np.full(_RANGES[-1][1] + 1, matcher.IS_UNSUPPORTED, np.int32)
        descriptors[_CODE_POINTS] = self._classes << matcher.CLASS_SHIFT | flags[self._classes]
        return descriptors
