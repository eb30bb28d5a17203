"""Parses expressions, with Neo4j's precedence."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import pairwise

from pix2g_kg.queries.cypher.cursor import Cursor
from pix2g_kg.queries.cypher.mistakes import needs_neo4j
from pix2g_kg.queries.cypher.tree import NULL, TRUE, Expression, Match, Query, inside

MAX_REPEATED_PARTS = 200
_LOGIC = "OR", "XOR", "AND"
_COMPARISONS = "=", "<>", "<", ">", "<=", ">="
_TESTS = "IN", "STARTS WITH", "ENDS WITH", "CONTAINS", "=~"
_ARITHMETIC = ("+", "-", "||"), ("*", "/", "%"), ("^",)
_CONSTANTS = {"NULL": NULL, "TRUE": TRUE, "FALSE": Expression("boolean", False)}


def operator(symbol: str, *operands: Expression) -> Expression:
    return operands[0] if symbol in _LOGIC and len(operands) == 1 else Expression("operator", symbol, operands)


class ExpressionParser(Cursor, ABC):
    @abstractmethod
    def inner_pattern(self) -> Match: ...

    @abstractmethod
    def inner_query(self) -> Query: ...

    @abstractmethod
    def labels(self, *, in_pattern: bool) -> Expression: ...

    def expression(self, level: int = 0) -> Expression:
        if level < len(_LOGIC):
            return operator(_LOGIC[level], *self.separated(lambda: self.expression(level + 1), _LOGIC[level]))
        if self.take("NOT"):
            return operator("NOT", self.expression(level))
        operands, symbols = [self._test()], []
        while self.peek().key in _COMPARISONS:
            symbols.append(self.advance().key)
            operands.append(self._test())
        for shared in operands[1:-1]:
            _check_repeatable(shared)
        tests = [operator(symbol, *pair) for symbol, pair in zip(symbols, pairwise(operands), strict=True)]
        return operator("AND", *tests) if tests else operands[0]

    def where(self) -> Expression | None:
        return self.expression() if self.take("WHERE") else None

    def map(self) -> Expression:
        self.expect("{")
        return _map(self.until("}", self._entry))

    def dotted_name(self) -> str:
        return ".".join(self.separated(self.name, "."))

    def _entry(self) -> tuple[str, Expression]:
        key = self.name()
        self.expect(":")
        return key, self.expression()

    def _test(self) -> Expression:
        subject = self._arithmetic()
        for test in ("IS NULL", "IS NOT NULL"):
            if self.take(test):
                return operator(test, subject)
        if self.peek().key in ("IS", "::"):
            raise needs_neo4j("IS with anything but NULL or NOT NULL")
        return next((operator(test, subject, self._arithmetic()) for test in _TESTS if self.take(test)), subject)

    def _arithmetic(self, level: int = 0) -> Expression:
        if level == len(_ARITHMETIC):
            if self.peek().key in ("+", "-"):
                return operator(self.advance().key, self._arithmetic(level))
            return self._postfix()
        left = self._arithmetic(level + 1)
        while self.peek().key in _ARITHMETIC[level]:
            left = operator(self.advance().key, left, self._arithmetic(level + 1))
        return left

    def _postfix(self) -> Expression:
        subject = self._atom()
        while True:
            if self.take("."):
                subject = Expression("property", self.name(), (subject,))
            elif self.take("["):
                first = Expression("integer", 0) if self.at("..") else self.expression()
                if self.take(".."):
                    subject = Expression("slice", None, (subject, first, *self.until("]", self.expression)))
                else:
                    self.expect("]")
                    subject = Expression("index", None, (subject, first))
            elif self.take(":"):
                return Expression("labelled", None, (subject, self.labels(in_pattern=False)))
            else:
                return subject

    def _atom(self) -> Expression:
        token = self.peek()
        if token.kind in ("string", "parameter"):
            return Expression(token.kind, self.advance().text)
        if token.kind == "number":
            return self.number()
        if token.key in _CONSTANTS:
            return _CONSTANTS[self.advance().key]
        if token.key == "{":
            return self.map()
        if self.take("["):
            return self._list()
        if self._at_pattern():
            return Expression("pattern", self.inner_pattern())
        if self.take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.take("CASE"):
            return self._case()
        if not self.at_name():
            raise self.unexpected("an expression")
        return self._named()

    def number(self) -> Expression:
        text = self.peek().text
        try:
            value = int(text, 0) if text[:2] in ("0x", "0o") or not set(text) & set(".eE") else float(text)
        except ValueError:
            value = None
        if value is None or value >= (2**63 if isinstance(value, int) else float("inf")):
            raise self.unexpected("a number that fits 64 bits and has no leading zero")
        self.advance()
        return Expression("integer" if isinstance(value, int) else "float", value)

    def _at_pattern(self, ahead: int = 0) -> bool:
        if not self.at("(", ahead):
            return False
        after = self.closing[self.index + ahead] + 1 - self.index
        return any(self.at(arrow, after) for arrow in ("- [", "- - (", "- - >", "< - [", "< - -"))

    def _named(self) -> Expression:
        key = self.peek().key
        if key in ("EXISTS", "COUNT", "COLLECT") and self.at("{", 1):
            self.advance()
            return Expression("subquery", (key, self.inner_query()))
        if key in ("ALL", "ANY", "NONE", "SINGLE") and self.at("(", 1):
            self.index += 2
            return self._comprehension(key, ")")
        if self.take("REDUCE ("):
            return self._reduce()
        if self.take("COUNT ( * )"):
            return Expression("call", ("count", False))
        start, name = self.index, self.dotted_name()
        if self.take("("):
            return Expression("call", (name.lower(), self.take("DISTINCT")), self.until(")", self.expression))
        self.index = start
        variable = Expression("variable", self.name())
        if not self.take("{"):
            return variable
        entries = self.until("}", lambda: self._selector(variable))
        return Expression("projection", None in entries, (variable, _map(tuple(filter(None, entries)))))

    def _selector(self, subject: Expression) -> tuple[str, Expression] | None:
        if self.take(". *"):
            return None
        if self.take("."):
            return (name := self.name()), Expression("property", name, (subject,))
        return self._entry() if self.at(":", 1) else ((name := self.name()), Expression("variable", name))

    def _list(self) -> Expression:
        if self.at_name() and self.at("IN", 1) and self.peek().key not in _CONSTANTS:
            return self._comprehension("", "]")
        if self._at_pattern() or (self.at("=", 1) and self._at_pattern(2)):
            pattern = Match(self.inner_pattern().paths, self.where())
            self.expect("|")
            return Expression("pattern", pattern, self.until("]", self.expression) or (NULL,))
        return Expression("list", None, self.until("]", self.expression))

    def _comprehension(self, quantifier: str, closer: str) -> Expression:
        variable = self.name()
        self.expect("IN")
        items, condition = self.expression(), self.where() or TRUE
        result = self.expression() if not quantifier and self.take("|") else Expression("variable", variable)
        self.expect(closer)
        return Expression("comprehension", (variable, quantifier), (items, condition, result))

    def _reduce(self) -> Expression:
        total = self.name()
        self.expect("=")
        start = self.expression()
        self.expect(",")
        variable = self.name()
        self.expect("IN")
        items = self.expression()
        self.expect("|")
        step = self.expression()
        self.expect(")")
        return Expression("reduce", (total, variable), (start, items, step))

    def _case(self) -> Expression:
        subject = None if self.at("WHEN") else self.expression()
        if subject:
            _check_repeatable(subject)
        parts: list[Expression] = []
        while self.take("WHEN"):
            parts.append(operator("OR", *self.separated(lambda: self._condition(subject))))
            self.expect("THEN")
            parts.append(self.expression())
        if not parts:
            raise self.unexpected("WHEN")
        parts.append(self.expression() if self.take("ELSE") else NULL)
        self.expect("END")
        return Expression("case", None, tuple(parts))

    def _condition(self, subject: Expression | None) -> Expression:
        if subject is None:
            return self.expression()
        symbol = self.advance().key if self.peek().key in _COMPARISONS else "="
        return operator(symbol, subject, self.expression())


def _check_repeatable(shared: Expression) -> None:
    """The subject of a CASE and the middle of a < b < c are written out again, so nesting them multiplies the work."""
    pending: list[object] = [shared]
    for _ in range(MAX_REPEATED_PARTS):
        if not pending:
            return
        pending += inside(pending.pop())
    raise needs_neo4j("so long a subject of CASE or of a chained comparison", "name it in a WITH first")


def _map(entries: tuple[tuple[str, Expression], ...]) -> Expression:
    unique = dict(entries)
    return Expression("map", tuple(unique), tuple(unique.values()))
