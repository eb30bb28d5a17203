"""From Neo4j's Cypher to a plain subset in which the embedded engine gives Neo4j's rows.

Only what is listed here passes. `tests/queries/test_conformance.py` holds it to a real server.
"""

from __future__ import annotations

from msgspec.structs import replace

from pix2g_kg.queries.cypher import tree
from pix2g_kg.queries.cypher.context import uses
from pix2g_kg.queries.cypher.mistakes import needs_neo4j
from pix2g_kg.queries.cypher.patterns import needs_search
from pix2g_kg.queries.cypher.projections import aggregates_in
from pix2g_kg.queries.cypher.searches import Searches
from pix2g_kg.queries.cypher.tree import Expression, Match, Projection, Query
from pix2g_kg.queries.cypher.values import BOOLEAN, INTEGER, STRING, Value, either, item_of, list_of
from pix2g_kg.schema.errors import QueryError

_PROCEDURES = {"db.labels": "label", "db.relationshiptypes": "relationshipType"}


class Translator(Searches):
    def query(self, query: Query, imports: dict[str, Value], *, lasting: bool = True) -> tuple[str, dict[str, Value]]:
        """The text, and the columns that it returns. Imports that are `lasting` stay in scope past each WITH."""
        branches = []
        for clauses in query.branches:
            with self.inner():
                self.scope, self.computed = dict(imports), {}
                steps = self._clauses(clauses, imports if lasting else {})
                branches.append((steps, self.scope))
        first = branches[0][1]
        if any(scope.keys() != first.keys() for _, scope in branches) or not first:
            raise QueryError("a query returns at least one column, and each side of a UNION the same. Use AS.")
        columns = {name: self.fresh(either(scope[name].type for _, scope in branches)) for name in first}
        texts = [
            " ".join([*steps, "RETURN", ", ".join(f"{scope[name].text} AS {c.text}" for name, c in columns.items())])
            for steps, scope in branches
        ]
        if len(branches) == 1 or query.union == "UNION ALL":
            return " UNION ALL ".join(texts), columns
        merged = {name: self.fresh(column.type) for name, column in columns.items()}
        keys = self.grouping_keys([(columns[name], merged[name]) for name in columns])
        returned = ", ".join(column.text for column in merged.values())
        return f"{_call(imports, ' UNION ALL '.join(texts))} WITH DISTINCT {', '.join(keys)} RETURN {returned}", merged

    def nested(self, expression: Expression) -> Value:
        if expression.kind == "pattern":
            return self._pattern(expression.value, *expression.parts)
        word, query = expression.value
        match query.branches:
            case [[Match(optional=False) as match, *rest]] if word != "COLLECT" and all(map(_keeps_rows, rest)):
                with self.inner():
                    text = f"{word} {{ {self._match(match)} }}"
                # Straight after a bracket, the engine would take COUNT { for the start of a node.
                return Value(text, BOOLEAN) if word == "EXISTS" else Value(f"coalesce({text})", INTEGER)
        return self._hoist(word, query)

    def _pattern(self, match: Match, result: Expression | None = None) -> Value:
        for element in match.paths[0].elements if result is None else ():
            if element.variable is not None:
                self.variable(element.variable)
        with self.inner():
            text = self._match(match)
            if result is None:
                return Value(f"EXISTS {{ {text} }}", BOOLEAN)
            each = self.value(result)
            return Value(f"[{text} | {each.text}]", list_of(each.type))

    def _hoist(self, word: str, query: Query) -> Value:
        """The engine has no such expression, but CALL can work out the same value for each row beforehand."""
        anything = Projection(True, False, False, (("one", Expression("integer", 1)),))
        branches = tuple(each if _returns(each) else (*each, anything) for each in query.branches)
        text, columns = self.query(replace(query, branches=branches), self.scope)
        if self.hoisted is None:
            return self.only_neo4j(f"this {word} subquery in this place", "name it in a WITH first")
        if word == "COLLECT" and len(columns) > 1:
            raise QueryError("a COLLECT subquery returns one column.")
        column, result = next(iter(columns.values())), self.fresh(INTEGER)
        total = f"collect([{column.text}])" if word == "COLLECT" else "count(*)"
        self.hoisted.append(_call(self.scope, f"{_call(self.scope, text)} RETURN {total} AS {result.text}"))
        if word == "COLLECT":
            return Value(f"[boxed IN {result.text} | boxed[0]]", list_of(column.type))
        return result if word == "COUNT" else Value(f"({result.text} > 0)", BOOLEAN)

    def _clauses(self, clauses: tuple[tree.Clause, ...], kept: dict[str, Value]) -> list[str]:
        steps: list[str] = []
        outermost = not self.scope
        for index, clause in enumerate(clauses):
            match clause:
                case Match():
                    steps += self.match_clause(clause, first=not steps)
                case Projection():
                    steps += self.projection(clause, kept)
                    if uses(clauses[index + 1 :], kept.keys() - self.scope.keys()):
                        raise needs_neo4j("a subquery's outer variable after DISTINCT or an aggregate")
                case tree.Unwind():
                    items = self.value(clause.items)
                    if items.type.kind not in ("list", "null"):
                        self.only_neo4j("UNWIND of something that may not be a list")
                    each = self.declare(clause.variable, self.fresh(item_of(items.type)))
                    steps.append(f"UNWIND {items.text} AS {each.text}")
                case tree.Subquery():
                    steps.append(self._subquery(clause))
                case tree.Procedure():
                    steps.append(self._procedure(clause))
        if outermost and _counts_neighbours(clauses):
            # Only in this form does the engine count as it walks, which halves the time of the commonest question.
            steps[:2] = [_call({}, f"{steps[0]} RETURN {steps[1].removeprefix('WITH ')}")]
        if not _returns(clauses) and [type(clause) for clause in clauses] != [tree.Procedure]:
            raise QueryError("the query must end with RETURN.")
        return steps

    def _match(self, match: Match) -> str:
        paths, conditions = self.patterns(match)
        return ", ".join(paths) + _where(conditions + ([self.condition(match.where)] if match.where else []))

    def match_clause(self, match: Match, *, first: bool) -> list[str]:
        for path in match.paths:
            if needs_search(path, match.where):
                return self.search(match, path)
        before = ["WITH 1 AS nothing"] * (match.optional and first and not self.scope)
        if match.optional:
            return [*before, f"OPTIONAL MATCH {self._match(match)}"]
        self.hoisted = before
        paths, conditions = self.patterns(match, required=True)
        later: list[str] = []
        self.hoisted = later
        conditions += [self.condition(match.where)] if match.where else []
        self.hoisted = None
        # The engine wants a shortest path in a MATCH of its own. That is the same if nothing else has relationships.
        walking = [len(path.elements) > 1 for path in match.paths]
        if any(path.shortest for path in match.paths) and sum(walking) == 1 < len(paths):
            shortest = paths.pop(walking.index(True))
            steps = [f"MATCH {', '.join(paths)}", f"MATCH {shortest}"]
        else:
            steps = [f"MATCH {', '.join(paths)}"]
        steps += [*later, "WITH *"] if later else []
        return [*before, *steps[:-1], steps[-1] + _where(conditions)]

    def _subquery(self, clause: tree.Subquery) -> str:
        names = clause.imports
        if names is None:
            openings = [each[0] for each in clause.query.branches if isinstance(each[0], Projection)]
            names = tuple(n for o in openings if not o.final for n in ("*",) * o.star + tuple(dict(o.items)))
            names = tuple(name for name in names if name == "*" or name in self.scope)
        imports = self.scope if "*" in names else {name: self.variable(name) for name in names}
        text, columns = self.query(clause.query, imports, lasting=clause.imports is not None)
        text = _call(imports, text)
        for name, column in columns.items():
            self.declare(name, column)
        return text

    def _procedure(self, clause: tree.Procedure) -> str:
        column = _PROCEDURES.get(clause.name.lower())
        if column is None:
            self.only_neo4j(f"the procedure {clause.name}", "read docs/schema.md or GET /v1/schema")
        if self.objection:
            raise self.objection
        (wanted, name), *others = clause.yields or ((column, column),)
        if wanted != column or others:
            raise QueryError(f"{clause.name} yields only {column}.")
        value = self.declare(name, self.fresh(STRING))
        where = _where([self.condition(clause.where)] if clause.where else [])
        return f"CALL {clause.name}() YIELD {column} AS {value.text} WITH *{where}"


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""


def _call(imports: dict[str, Value], body: str) -> str:
    return f"CALL ({', '.join(dict.fromkeys(value.text for value in imports.values()))}) {{ {body} }}"


def _returns(clauses: tuple[tree.Clause, ...]) -> bool:
    return isinstance(clauses[-1], Projection) and clauses[-1].final


def _counts_neighbours(clauses: tuple[tree.Clause, ...]) -> bool:
    """MATCH (a)-[:TYPE]->(b) RETURN a.this, a.that, count(b), with constants alone in the pattern."""
    match clauses:
        case [Match([tree.Path([a, step, b], None, "")], None, False), Projection(star=False, items=items), *_]:
            grouped, counted = (Expression("variable", node.variable) for node in (a, b))
            keys = [item for _, item in items if item != Expression("call", ("count", False), (counted,))]
            return (
                0 < len(keys) == len(items) - 1
                and all(key.kind == "property" and key.parts == (grouped,) for key in keys)
                and step == tree.Element(labels=step.labels, direction=">")
                and all(part.kind in ("string", "parameter") for part in a.properties.parts + b.properties.parts)
                and all(each.labels and each.labels.kind == "label" and not each.where for each in (a, step, b))
                and a.variable != b.variable
            )
    return False


def _keeps_rows(clause: tree.Clause) -> bool:
    """A RETURN that gives one row for each that it gets."""
    return (
        isinstance(clause, Projection)
        and clause.final
        and not (clause.distinct or clause.skip or clause.limit)
        and not any(found for _, item in clause.items for found in aggregates_in(item))
    )
