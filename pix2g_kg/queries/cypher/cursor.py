"""A parser's place among the tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pix2g_kg.queries.cypher.tokens import Token, located
from pix2g_kg.schema.errors import QueryError

T = TypeVar("T")
MAX_NESTING = 40
"""Brackets within brackets. Written queries seldom pass ten."""

_CLOSER = {"(": ")", "[": "]", "{": "}"}
_HINTS = {
    "!=": "Write <> for 'not equal'.",
    "GROUP": "Cypher has no GROUP BY: it groups by the returned columns that are not aggregates.",
    "HAVING": "Cypher has no HAVING: use WITH ... WHERE.",
    "LIKE": "Cypher has no LIKE: use CONTAINS, STARTS WITH or =~.",
    "BETWEEN": "Cypher has no BETWEEN: write 1 <= x <= 2.",
    "NOT": "NOT goes before the whole test: NOT x IN list.",
    "SELECT": "This is Cypher, not SQL: MATCH (r:Room) RETURN r.name.",
    "=": "Write = to compare, and a colon inside {braces}.",
}


class Cursor:
    def __init__(self, source: str, tokens: list[Token]) -> None:
        self.source = source
        self.tokens = [*tokens, Token("end", "", "", len(source), len(source))]
        self.index = 0
        self.closing: dict[int, int] = {}
        opened: list[int] = []
        for index, token in enumerate(tokens):
            if token.key in _CLOSER:
                opened.append(index)
            elif token.key in _CLOSER.values():
                if not opened or _CLOSER[tokens[opened[-1]].key] != token.key:
                    raise QueryError(f"this bracket closes nothing: {located(source, token.start)}.")
                self.closing[opened.pop()] = index
            if len(opened) > MAX_NESTING:
                raise QueryError(f"the query nests brackets more than {MAX_NESTING} deep. Split it up with WITH.")
        if opened:
            raise QueryError(f"this bracket is never closed: {located(source, tokens[opened[-1]].start)}.")

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]

    def advance(self) -> Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def at(self, keys: str, ahead: int = 0) -> bool:
        """`keys` is one or more words or symbols, with spaces between."""
        return all(self.peek(offset).key == key for offset, key in enumerate(keys.split(), ahead))

    def take(self, keys: str) -> bool:
        if found := self.peek().key == keys.partition(" ")[0] and self.at(keys):
            self.index += keys.count(" ") + 1
        return found

    def expect(self, keys: str) -> None:
        if not self.take(keys):
            raise self.unexpected(keys)

    def at_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).kind in ("word", "quoted")

    def name(self) -> str:
        if not self.at_name():
            raise self.unexpected("a name")
        return self.advance().text

    def separated(self, item: Callable[[], T], by: str = ",") -> tuple[T, ...]:
        items = [item()]
        while self.take(by):
            items.append(item())
        return tuple(items)

    def until(self, closer: str, item: Callable[[], T]) -> tuple[T, ...]:
        items = () if self.at(closer) else self.separated(item)
        self.expect(closer)
        return items

    def unexpected(self, wanted: str) -> QueryError:
        hint = _HINTS.get(self.peek().key, "If it is valid Cypher, it needs Neo4j.")
        return QueryError(f"syntax error: {located(self.source, self.peek().start)}: expected {wanted}. {hint}")
