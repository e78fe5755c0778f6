"""Patterns that split a whitespace-delimited chunk at markup, before the language's rules apply."""

import re

from spacy.lang.char_classes import ALPHA_UPPER

ADDRESS_GROUP = "address"

_LETTER = r"[^\W\d_]"
_ALPHANUMERIC = r"[^\W_]"
_UPPER = f"[{ALPHA_UPPER}]"
_TAG_NAME = r"[\w:-]{0,40}"
_HTML_TAGS = "A|B|I|U|P|BR|HR|EM|H[1-6]|LI|OL|UL|TD|TH|TR|DIV|SPAN|FONT|BODY|HEAD|HTML|TABLE|TITLE|STRONG"
_URL_CHAR = r"""(?:[^<>"|\[\]()*`,;]|[,;](?![A-Z]))"""
_BEFORE_WORD = r"(?=\W{0,3}\w)"

# A URL is matched whole, so that no markup matches inside it, and is then split by the language's rules.
_URL = rf"(?<!{_ALPHANUMERIC})(?:(?:https?|ftp)://|www\.|mailto:)(?:{_URL_CHAR}|\({_URL_CHAR}*+\))++"

# Each match is one token. To keep time linear, no pattern may rescan a long run from each index in it.
_TOKEN_PATTERNS = [
    # Tags. A capitalized word in angle brackets at the end of a chunk is more often a name.
    rf"</[A-Za-z]{_TAG_NAME}>|<(?:[a-z]{_TAG_NAME}|{_HTML_TAGS})(?:/?>|$)|<[A-Z]{_TAG_NAME}(?:/>|>(?=[\w<]))",
    r"""<!--|<[-=]{1,2}>?|[-=]{1,2}>|>=|[<>]|=(?=["'])""",
    r"&(?:nbsp|ensp|emsp|thinsp|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});",
    r"\\[nrt](?![a-z])",
    # Footnotes, links and tables.
    r"\[\^?[0-9]{1,3}\]|[\[\]{}|¦†‡]",
    rf"(?:(?<={_LETTER}{{3}})|(?<=[.,]))[⁰¹²³⁴-⁹]+",
    rf"(?:(?<={_LETTER})|(?<=[.\])]))\((?!e?s\))|\)(?=\W{{0,3}}{_LETTER})",
    # Emphasis. Inside a word, as in E*Trade or first_name, one such character is part of it.
    r"(?<!\*)\*{2,3}(?!\*)|(?<!~)~~(?!~)",
    *(
        rf"(?<!{_ALPHANUMERIC})(?<!{delimiter}){delimiter}{{1,3}}(?!{delimiter})"
        rf"|(?<!{delimiter}){delimiter}{{1,3}}(?!{delimiter}|{_ALPHANUMERIC})"
        for delimiter in (r"\*", "_", "`")
    ),
    # Separators with no space after them. Some languages inflect with a colon, as in EU:n.
    rf"(?<=.)(?:;|(?<!\d),|,(?!\d)){_BEFORE_WORD}",
    rf"(?<=\D):(?!//|[a-z]){_BEFORE_WORD}|(?<=.):(?={_UPPER}|[\w.+-]{{1,64}}@)",
    rf"(?<=\w)[?!#](?={_UPPER})|(?<![\w/:])/(?={_UPPER})",
    rf"""(?<=[A-Za-z.,])["“”]{_BEFORE_WORD}|(?<=\W)["“(](?={_UPPER})|[，；：（）、。]""",
    rf"(?<={_LETTER})(?:=+|-{{3,}}|[~^])|(?<!-)-{{3,}}+(?={_LETTER})",
    r"(?<!\d)[—–]|[—–](?!\d)|(?<=[^-\d])--(?![->])",
    # spaCy treats a period after one uppercase letter as part of an initial, even in SpaceX.
    r"(?<=[a-z]{2}[A-Z])\.(?![.\w])",
    # Bullets, and the @ before a username.
    rf"[•‣⁃∙◦→←↔⇒]|·(?![a-z])|(?<![\w.-])(?:--?|~)(?={_UPPER})",
    rf"(?:(?<=^\d)|(?<=^\d\d))\.(?={_UPPER}[a-z])",
    rf"(?<![\w+-])(?<!\w\.)@(?={_LETTER})",
]

# The pattern is serialized with the tokenizer, so changing it does not affect trained pipelines.
# No token starts with an ASCII letter or digit, so the lookahead skips all alternatives at those characters.
MARKUP = f"(?P<{ADDRESS_GROUP}>{_URL})|(?![A-Za-z0-9])(?:{'|'.join(_TOKEN_PATTERNS)})"

_find_alphanumeric = re.compile(_ALPHANUMERIC).search


def split_at_markup(chunk: str, markup: re.Pattern[str]) -> list[tuple[str, bool]]:
    """Split `chunk` at matches of `markup` into (text, is_token) pairs. The rules split non-tokens."""
    if chunk.isalnum() and chunk.isascii() or not _find_alphanumeric(chunk):
        return [(chunk, False)]
    segments, offset = list[tuple[str, bool]](), 0
    for match in markup.finditer(chunk):
        segments += (chunk[offset : match.start()], False), (match[0], match.lastgroup != ADDRESS_GROUP)
        offset = match.end()
    segments.append((chunk[offset:], False))
    return [segment for segment in segments if segment[0]]
