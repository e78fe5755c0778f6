"""Normalizes text to what it represents, so that escapes and invisible characters cannot mask a name."""

import html
import json

import regex

from .edits import OffsetMap, apply_edits

_MAX_ENCODING_DEPTH = 3  # As in JSON within JSON within a URL.

_INVISIBLE = regex.compile(r"(?:\p{Default_Ignorable_Code_Point}|\x1b\[[\d;]*[mK])+")
_HOMOGLYPHS = {
    **dict.fromkeys([0, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " "),
    **dict.fromkeys([0x2010, 0x2011], "-"),
    **{code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)},  # Full-width forms of ASCII.
}
_HOMOGLYPH = regex.compile(f"[{''.join(map(chr, _HOMOGLYPHS))}]")
_ESCAPE_START = regex.compile(
    r"[%&\\=](?:(?<=\\)|(?<=&)#?\w{2,32};|(?<=%)\p{AHex}{2}|(?<==)[C-Fc-f]\p{AHex}[%=\\])"
)
_BYTE = r"(?:[%=]|\\x)"  # Percent-encoding, quoted-printable or a byte literal.
_CONTINUATION = rf"(?:{_BYTE}[89ABab]\p{{AHex}})"
_ESCAPE = regex.compile(
    # The backslashes of C:\Users\nancy and CORP\tom are separators, and are left as they are.
    r"(?P<path>(?:\b[A-Za-z]:|\b[A-Z]{2,15}(?=\\[nrt][a-z])|\bUsers)"
    r"(?:\\(?![nrt]\p{Lu}|u\p{AHex}{4})[\w.$-]++(?: [\w.$-]++(?=\\))?)++)"
    rf"|(?P<bytes>%[0-7]\p{{AHex}}|{_BYTE}(?:[CDcd]\p{{AHex}}{_CONTINUATION}"
    rf"|[Ee]\p{{AHex}}{_CONTINUATION}{{2}}|[Ff][0-4]{_CONTINUATION}{{3}}))"
    r"|(?P<latin1>(?:%|\\x)\p{AHex}{2})"
    r"|(?P<entity>&#?\w{2,32};)"
    r'|(?P<json>\\u[dD][89abAB]\p{AHex}{2}\\u[dD][c-fC-F]\p{AHex}{2}|\\u\p{AHex}{4}|\\[nrt"/\\])'
)

_COMPOUND_HINT = regex.compile(r"[_+=\\/<>]|[.,;|]\p{L}")
_TOKEN_START, _TOKEN_END = regex.compile(r"\S*+", regex.REVERSE), regex.compile(r"\S*+")
_URL_OR_PATH = regex.compile(r"[/\\][^/\\]*+[/\\]|\?\w+=|\.\w+/|\.(?:pdf|docx?|xlsx?|txt|jpe?g|png)\b")
_URL_SEPARATOR = regex.compile(r"[-_+=/\\?&#:,]|\.(?=\w)")
_LIST_SEPARATOR = regex.compile(r"(?<=\p{L})[;|](?=\p{L})")  # The tokenizer splits words only at a comma.
_SEPARATOR = regex.compile(
    r"</?[a-zA-Z]{1,10}/?>|=[\"']?|(?<=\p{L}\p{M}?)(?:[_+\\]|\.(?=\p{L}{2})(?!(?:com|org|net|edu|gov)\b))(?=\w)"
    r"|(?<=(?<![\p{L},])\p{Lu}\p{L}{1,30}),(?=\p{Lu}\p{L}{1,30}+(?!,\p{L}))"  # Smith,John, but not a list.
)


def normalize_text(text: str) -> tuple[str, list[OffsetMap]]:
    """Return `text` without escapes, homoglyphs, ANSI codes or invisible characters.

    Applying the returned maps in order converts an offset back to one in `text`.
    """
    offset_maps: list[OffsetMap] = []
    while len(offset_maps) < _MAX_ENCODING_DEPTH and _ESCAPE_START.search(text):
        decoded = ((match, _decode_escape(match)) for match in _ESCAPE.finditer(text))
        if not (escapes := [(match, character) for match, character in decoded if len(character) == 1]):
            break
        offset_maps.append(OffsetMap((match for match, _ in escapes), 1))
        text = apply_edits(text, ((match.start(), match.end(), character) for match, character in escapes))
    if not text.isascii() or "\x1b" in text or "\0" in text:
        text = _HOMOGLYPH.sub(lambda match: _HOMOGLYPHS[ord(match[0])], text)
        if matches := list(_INVISIBLE.finditer(text)):
            offset_maps.append(OffsetMap(matches, 0))
            text = _INVISIBLE.sub("", text)
    return text, offset_maps[::-1]


def _decode_escape(match: regex.Match[str]) -> str:
    """Return the character that `match` encodes, or a string of another length if there is none."""
    match match.lastgroup:
        case "bytes":
            return bytes.fromhex(regex.sub(_BYTE, "", match[0])).decode(errors="ignore")
        case "latin1":
            return chr(int(match[0][-2:], 16))
        case "entity":
            return html.unescape(match[0])
        case "json":
            return str(json.loads(f'"{match[0]}"'))
    return ""


def split_compounds(text: str) -> str:
    """Replace the separators in file names, URLs and key-value pairs with spaces, keeping all offsets.

    The tokenizer would keep Dana_Whitlock_CV.pdf as one token, which the model does not tag as a person.
    """
    edits, position = [], 0
    while hint := _COMPOUND_HINT.search(text, position):
        start = _TOKEN_START.match(text, position, hint.start()).start()
        position = _TOKEN_END.match(text, hint.start()).end()
        token = text[start:position]
        pattern = _URL_SEPARATOR if "<" not in token and _URL_OR_PATH.search(token) else _SEPARATOR
        token = pattern.sub(lambda match: " " * len(match[0]), token)
        edits.append((start, position, _LIST_SEPARATOR.sub(",", token)))
    return apply_edits(text, edits)
