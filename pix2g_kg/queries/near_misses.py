"""Says which value was meant where a query compares `type` with one that no node has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pix2g_kg.queries import named
from pix2g_kg.queries.cypher.tokens import Token, expanded, tokenise
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.schema.model import LABELS
from pix2g_kg.schema.vocabulary import object_type, place_type

_COMPARISONS = ":", "=", "IN"
_MOST_NAMED = 5
_LONGEST_OPERAND = 200
"""Tokens."""


def note_on(cypher_or_name: str, params: dict[str, Any], rows: list[dict[str, Any]], reader: Reader) -> str:
    """Empty unless the query found nothing: no rows, or one row of counts that are all zero."""
    if len(rows) > 1 or any(value for row in rows for value in row.values()):
        return ""
    query = named.find(cypher_or_name)
    compared = list(
        dict.fromkeys(_compared_types(tokenise(expanded(query.cypher if query else cypher_or_name)), params))
    )
    if not compared:
        return ""
    try:
        graph = reader.graph()
    except (SiteError, NotFoundError):  # Raw Cypher on Neo4j needs no site to be chosen.
        return ""
    present = {label: {node["type"] for node in graph.labelled(label)} for label in LABELS}
    return " ".join(filter(None, (_hint(value, label, present) for label, value in compared[:_MOST_NAMED])))


def _hint(value: str, label: str | None, present: dict[str, set[str]]) -> str:
    types = present[label] if label in present else set().union(*present.values())
    if value in types:
        return ""
    import difflib

    missing = f"No {label or 'node'} has the type {value[:80]!r}."
    plain = " ".join(value[:80].lower().replace("_", " ").split())
    meant = [kind for kind in (plain, object_type(plain), place_type(plain)) if kind in types]
    if meant := meant or difflib.get_close_matches(plain, sorted(types), 1, 0.8):
        return f"{missing} Did you mean {meant[0]!r}?"
    for other, kinds in present.items():
        if meant := [kind for kind in (plain, object_type(plain), place_type(plain)) if kind in kinds]:
            return f"{missing} Did you mean (:{other} {{type: {meant[0]!r}}})?"
    return ""


def _compared_types(tokens: list[Token], params: dict[str, Any]) -> Iterator[tuple[str | None, str]]:
    """Each text that `type` is compared with, and the label of that node where the query gives one."""
    labels: dict[str, str] = {}
    latest_label = None
    for index, token in enumerate(tokens):
        before = tokens[max(index - 4, 0) : index][::-1]
        if token.key == "(":
            latest_label = None
        elif token.text in LABELS and len(before) > 1 and before[0].key == ":":
            latest_label = labels[before[1].text] = token.text
        if token.text != "type" or token.kind not in ("word", "quoted"):
            continue
        after = tokens[index + 1 : index + _LONGEST_OPERAND]
        is_property = len(before) > 1 and before[0].key == "."
        label = labels.get(before[1].text) if is_property else latest_label
        if len(after) > 1 and after[0].key in _COMPARISONS:
            yield from ((label, value) for each in _operand(after[1:]) for value in _texts(each, params))
        elif is_property and len(before) == 4 and before[2].key == "=":
            yield from ((label, value) for value in _texts(before[3], params))


def _operand(tokens: list[Token]) -> list[Token]:
    """The tokens of the value that these begin with: a list, a call such as toLower($type), or one by itself."""
    keys = [token.key for token in tokens]
    if keys[0] == "[" and "]" in keys:
        return tokens[: keys.index("]")]
    return tokens[2:3] if keys[1:2] == ["("] else tokens[:1]


def _texts(token: Token, params: dict[str, Any]) -> list[str]:
    value = token.text if token.kind == "string" else params.get(token.text) if token.kind == "parameter" else None
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
