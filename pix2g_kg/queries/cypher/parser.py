"""Parses the reading clauses of Cypher, and their patterns. It knows no clause that writes."""

from __future__ import annotations

from msgspec.structs import replace

from pix2g_kg.queries.cypher import tree
from pix2g_kg.queries.cypher.expression_parser import ExpressionParser, operator
from pix2g_kg.queries.cypher.mistakes import needs_neo4j
from pix2g_kg.queries.cypher.tree import Element, Expression, Match, Path, Projection, Query
from pix2g_kg.schema.errors import QueryError

_SHORTEST = {"SHORTESTPATH": "shortestPath", "ALLSHORTESTPATHS": "allShortestPaths"}
_SELECTORS = {"SHORTEST 1": "shortestPath", "ANY SHORTEST": "shortestPath", "ALL SHORTEST": "allShortestPaths"}
_ONLY_NEO4J = "EXPLAIN", "PROFILE", "SHOW", "USING", "FINISH", "CYPHER", "OPTIONAL", "ORDER", "SKIP", "LIMIT"


class Parser(ExpressionParser):
    def statement(self) -> Query:
        query = self._query()
        if self.peek().kind != "end":
            raise self.unexpected("the end of the query")
        return query

    def inner_query(self) -> Query:
        self.expect("{")
        if self.at("(") or self.at("=", 1):
            query = Query(((Match(self.separated(self._path), self.where()),),))
        else:
            query = self._query()
        self.expect("}")
        return query

    def inner_pattern(self) -> Match:
        return Match((self._path(),))

    def labels(self, *, in_pattern: bool) -> Expression:
        choices = [self._all_labels()]
        # Outside a pattern, a bar may also be the one in [x IN list WHERE x:Room | x.name].
        while self.at("|") and (in_pattern or self.peek(1).text[:1].isupper()):
            self.advance()
            self.take(":")
            choices.append(self._all_labels())
        return operator("OR", *choices)

    def _all_labels(self) -> Expression:
        labels = [self._label()]
        while self.take("&") or self.take(":"):
            labels.append(self._label())
        return operator("AND", *labels)

    def _label(self) -> Expression:
        if self.take("!"):
            return operator("NOT", self._label())
        if self.take("("):
            inner = self.labels(in_pattern=True)
            self.expect(")")
            return inner
        return Expression("label", self.name())

    def _query(self) -> Query:
        branches, unions = [self._clauses()], set()
        while self.take("UNION"):
            unions.add("UNION ALL" if self.take("ALL") else "UNION")
            branches.append(self._clauses())
        if len(unions) > 1:
            raise QueryError("a query cannot mix UNION and UNION ALL. Use one of them throughout.")
        return Query(tuple(branches), *unions)

    def _clauses(self) -> tuple[tree.Clause, ...]:
        clauses = [self._clause()]
        while self.peek().kind != "end" and self.peek().key not in ("}", "UNION"):
            if isinstance(clauses[-1], Projection) and clauses[-1].final:
                raise self.unexpected("a comma, AS, ORDER BY, SKIP, LIMIT or the end of the query")
            clauses.append(self._clause())
        return tuple(clauses)

    def _clause(self) -> tree.Clause:
        if (optional := self.take("OPTIONAL MATCH")) or self.take("MATCH"):
            return Match(self.separated(self._path), self.where(), optional)
        if self.take("UNWIND"):
            items = self.expression()
            self.expect("AS")
            return tree.Unwind(items, self.name())
        if (final := self.take("RETURN")) or self.take("WITH"):
            return self._projection(final)
        if self.take("CALL"):
            return self._call()
        if self.peek().key in _ONLY_NEO4J:
            raise needs_neo4j(f"{self.peek().key} in this place")
        raise self.unexpected("MATCH, WITH, UNWIND, CALL or RETURN")

    def _call(self) -> tree.Subquery | tree.Procedure:
        if not self.at_name():
            imports = self.until(")", lambda: "*" if self.take("*") else self.name()) if self.take("(") else None
            return tree.Subquery(self.inner_query(), imports)
        name = self.dotted_name()
        if self.take("(") and self.until(")", self.expression):
            raise needs_neo4j(f"the procedure {name} with arguments")
        yields = self.separated(self._yielded) if self.take("YIELD") and not self.take("*") else ()
        return tree.Procedure(name, yields, self.where())

    def _yielded(self) -> tuple[str, str]:
        column = self.name()
        return column, self.name() if self.take("AS") else column

    def _projection(self, final: bool) -> Projection:
        distinct, star = self.take("DISTINCT"), self.take("*")
        items = self.separated(lambda: self._item(final)) if not star or self.take(",") else ()
        order = self.separated(self._sort_key) if self.take("ORDER BY") else ()
        skip = self.expression() if self.take("SKIP") or self.take("OFFSET") else None
        limit = self.expression() if self.take("LIMIT") else None
        return Projection(final, distinct, star, items, order, skip, limit, None if final else self.where())

    def _item(self, final: bool) -> tuple[str, Expression]:
        start, value = self.peek().start, self.expression()
        text = self.source[start : self.peek(-1).end]
        if self.take("AS"):
            return self.name(), value
        if value.kind in ("variable", "projection"):
            return (value.parts[0] if value.parts else value).value, value
        if not final:
            raise QueryError(f"an expression in WITH needs a name: write {text[:80]} AS something.")
        return text, value

    def _sort_key(self) -> tuple[Expression, bool]:
        key = self.expression()
        direction = self.advance().key if self.peek().key in ("ASC", "ASCENDING", "DESC", "DESCENDING") else ""
        return key, direction.startswith("DESC")

    def _path(self) -> Path:
        variable = None
        if self.at("=", 1):
            variable = self.name()
            self.advance()
        if selector := _SELECTORS.get(f"{self.peek().key} {self.peek(1).key or self.peek(1).text}", ""):
            self.index += 2
        if shortest := _SHORTEST.get(self.peek().key, ""):
            self.advance()
            self.expect("(")
        elif self.peek().key in ("SHORTEST", "ALL", "ANY", "PATH", "PATHS", "GROUP", "GROUPS"):
            raise needs_neo4j("this path selector", "use SHORTEST 1 or ALL SHORTEST")
        elements = [self._node()]
        while self.at("-") or self.at("< -"):
            elements += self._relationship(), self._node()
        if self.at("( ("):
            self._node()
        if shortest:
            self.expect(")")
        if selector and len(elements) != 3:
            raise needs_neo4j("a path selector on other than one relationship between two nodes")
        return Path(tuple(elements), variable, shortest or selector, bool(selector))

    def _node(self) -> Element:
        self.expect("(")
        if self.at("("):
            raise needs_neo4j("a quantified path pattern", "use -[:TYPE*1..3]->")
        return self._element(")")

    def _relationship(self) -> Element:
        leftwards = self.take("<")
        self.expect("-")
        element = self._element("]") if self.take("[") else Element()
        self.expect("-")
        rightwards = self.take(">")
        if self.peek().key in ("+", "*", "{"):
            element = replace(element, hops=self._quantifier())
        return replace(element, direction="" if leftwards == rightwards else "<" if leftwards else ">")

    def _element(self, closer: str) -> Element:
        variable = self.name() if self.at_name() and not self.at("WHERE") else None
        labels = self.labels(in_pattern=True) if self.take(":") else None
        hops = self._range("..", 1) if closer == "]" and self.take("*") else None
        element = Element(variable, labels, self.map() if self.at("{") else tree.NO_PROPERTIES, self.where(), "", hops)
        self.expect(closer)
        return element

    def _quantifier(self) -> tuple[int, int | None]:
        if not self.take("{"):
            return int(self.advance().key == "+"), None
        hops = self._range(",", 0)
        self.expect("}")
        return hops

    def _range(self, between: str, least: int) -> tuple[int, int | None]:
        low = self._bound()
        high = self._bound() if self.take(between) else low
        return least if low is None else low, high

    def _bound(self) -> int | None:
        if self.peek().kind == "parameter":
            raise self.unexpected("a number, as hop counts cannot be parameters")
        return self.number().value if self.peek().text.isdecimal() and self.peek().kind == "number" else None
