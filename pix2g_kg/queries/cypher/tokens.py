"""Cypher text to tokens, cut where Neo4j would cut them, so that strings and comments hide nothing."""

from __future__ import annotations

import re
from typing import NamedTuple

from pix2g_kg.schema.errors import QueryError

MAX_CHARACTERS = 100_000
"""Pages of Cypher. Long lists belong in parameters."""

_TOKEN = re.compile(
    r"""(?P<space>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)
    |(?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
    |(?P<quoted>(?:`[^`]*`)++)
    |(?P<parameter>\$(?:\w+|(?:`[^`]*`)++))
    |(?P<number>0x[0-9a-fA-F]+|0o[0-7]+|(?:[0-9][0-9_]*(?:\.[0-9][0-9_]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>[^\W\d]\w*)
    |(?P<symbol>\.\.|<>|!=|<=|>=|=~|::|\|\||\+=|/(?!\*)|[-+*%^=<>()\[\]{},.:;|&!$?])""",
    re.VERBOSE | re.DOTALL,
)
_UNICODE_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})|\\u")
_ESCAPES = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f", "'": "'", '"': '"', "\\": "\\"}


class Token(NamedTuple):
    kind: str
    text: str
    """Without quotes, escapes or the dollar sign."""
    key: str
    """A symbol, or a bare word in upper case; empty for everything that cannot be syntax."""
    start: int
    end: int


def located(source: str, position: int) -> str:
    line, column = source.count("\n", 0, position) + 1, position - source.rfind("\n", 0, position)
    near = repr(source[position : position + 30].split("\n")[0]) if source[position:].strip() else "the end"
    return f"line {line}, column {column}, at {near}"


def expanded(cypher: str) -> str:
    """Neo4j expands \\uXXXX before it looks for quotes and keywords. The result has none left to expand."""
    if len(cypher) > MAX_CHARACTERS:
        raise QueryError(f"the query is longer than {MAX_CHARACTERS:,} characters. Pass long lists as parameters.")
    text = _UNICODE_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], cypher)
    if any(found[0] != "\\\\" for found in _UNICODE_ESCAPE.finditer(text)):
        raise QueryError("the query has a \\u that is not followed by four hex digits. Write a backslash as \\\\.")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").lstrip("\ufeff")


def tokenise(source: str) -> list[Token]:
    tokens, position = [], 0
    while position < len(source):
        found = _TOKEN.match(source, position)
        if found is None:
            unclosed = source[position] in "'\"`/"
            problem = "a quote or comment is never closed" if unclosed else "unexpected character (use plain quotes)"
            raise QueryError(f"{problem}: {located(source, position)}.")
        kind, text, position = found.lastgroup or "", found[0], found.end()
        if kind == "string":
            text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text[1:-1])
        elif kind in ("quoted", "parameter"):
            text = text.removeprefix("$")
            text = text[1:-1].replace("``", "`") if text[0] == "`" else text
        if kind != "space":
            tokens.append(Token(kind, text, text.upper() if kind in ("word", "symbol") else "", *found.span()))
    return tokens
