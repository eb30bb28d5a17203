"""Translates the patterns of a MATCH. What the engine would misread inside a pattern moves into its WHERE."""

from __future__ import annotations

from abc import ABC
from collections import Counter

from pix2g_kg.queries.cypher import names, operators
from pix2g_kg.queries.cypher.context import require, uses
from pix2g_kg.queries.cypher.expressions import Expressions
from pix2g_kg.queries.cypher.tree import Element, Expression, Match, Path
from pix2g_kg.queries.cypher.values import Type, Value, key_text, list_of
from pix2g_kg.schema.errors import QueryError

UNBOUNDED = 2**31 - 1
"""Left to itself, the engine stops an open range at ten hops."""


def needs_search(path: Path, where: Expression | None) -> bool:
    """Whether a shortest path is beyond the engine, which would find one first and test it afterwards."""
    if not path.shortest or len(path.elements) != 3:
        return False
    step = path.elements[1]
    return bool(path.selected or step.variable or step.where or (path.variable and uses(where, {path.variable})))


class Patterns(Expressions, ABC):
    def patterns(self, match: Match, *, required: bool = False) -> tuple[list[str], list[str]]:
        """The paths and the conditions on them, apart from the clause's own WHERE. Declares their variables."""
        hops = [step.variable for path in match.paths for step in path.elements[1::2] if step.variable]
        if repeated := [name for name, times in Counter(hops).items() if times > 1]:
            raise QueryError(
                f"a pattern never takes one relationship twice. Give the second {repeated[0]!r} another name."
            )
        earlier = {value.text for value in self.scope.values()}
        bound = [
            [
                self._bind(element, "relationship" if index % 2 else "node")
                for index, element in enumerate(path.elements)
            ]
            for path in match.paths
        ]
        texts, conditions = [], []
        for path, values in zip(match.paths, bound, strict=True):
            pieces = []
            for index, (element, value) in enumerate(zip(path.elements, values, strict=True)):
                inside, tests = self.element(element, value, earlier, is_node=index % 2 == 0)
                conditions += tests
                left, right = "<" * (element.direction == "<"), ">" * (element.direction == ">")
                pieces.append(f"{left}-[{inside}]-{right}" if index % 2 else f"({inside})")
                if index % 2 and required and element.hops is None:
                    ends = [values[index - 1].type.names, values[index + 1].type.names][:: -1 if left else 1]
                    names.check_hop(ends[0], value.type.names, ends[1], directed=bool(element.direction))
            text = f"{path.shortest}({''.join(pieces)})" if path.shortest else "".join(pieces)
            if path.variable or path.shortest:
                whole = self.declare(path.variable, self.fresh(Type("path")))
                text = f"{whole.text} = {text}"
            if path.shortest:
                self._check_shortest(path, match.where)
            texts.append(text)
        return texts, conditions

    def _bind(self, element: Element, kind: str) -> Value:
        of = Type(kind, names=frozenset(_alternatives(element.labels)))
        if element.variable not in self.scope:
            return self.declare(element.variable, self.fresh(list_of(of) if element.hops else of))
        known = require(self.scope[element.variable], kind, f"({element.variable}) in a pattern")
        if element.hops:
            self.only_neo4j("a variable that is used again on a path of variable length")
        self.scope[element.variable] = Value(known.text, Type(kind, names=known.type.names or of.names))
        return self.scope[element.variable]

    def element(self, element: Element, value: Value, earlier: set[str], *, is_node: bool) -> tuple[str, list[str]]:
        """What stands in its brackets, and the conditions on it."""
        single = Value(value.text, value.type.item or value.type)
        tests, entries, alternatives = [], [], _alternatives(element.labels)
        if element.labels:
            test = self.has_labels(single, element.labels)
            tests += [] if alternatives else [test]
        for key, part in zip(element.properties.value, element.properties.parts, strict=True):
            with self.inner():
                wanted, stored = self.value(part), self.property(single, key)
            if (
                is_node
                and self.hoisted is not None
                and part.kind == "property"
                and wanted.text.split(".")[0] in earlier
            ):
                # The engine looks a node up by a plain variable, but scans for anything else.
                named = self.fresh(wanted.type)
                self.hoisted.append(f"WITH *, {wanted.text} AS {named.text}")
                wanted, earlier = named, earlier | {named.text}
            test = operators.apply(self, "=", [stored, wanted]).text
            if isinstance(wanted.constant, str | int | float) or (is_node and wanted.text in earlier):
                # The engine's own id is the uid, and is indexed across labels.
                by_id = is_node and key == "uid" and wanted.type.kind == "string"
                entries.append(f"{'id' if by_id else key_text(key)}: {wanted.text}")
            else:
                tests.append(test)
        if element.hops and (tests or element.where):
            self.only_neo4j("a condition inside a path of variable length", "use all(r IN relationships(p) WHERE ...)")
        elif element.where:
            with self.inner():
                tests.append(self.condition(element.where))
        # A name on a path of variable length makes the engine list every path, even for DISTINCT.
        text = value.text if element.variable or tests else ""
        text += ":" + "|".join(f"`{name}`" for name in alternatives) if alternatives else ""
        if element.hops:
            least, most = element.hops
            text += f"*{least}..{UNBOUNDED if most is None else min(most, UNBOUNDED)}"
        return text + (f" {{{', '.join(entries)}}}" if entries else ""), tests

    def _check_shortest(self, path: Path, where: Expression | None) -> None:
        if len(path.elements) != 3:
            raise QueryError(f"{path.shortest}() takes one relationship between two nodes.")
        step = path.elements[1]
        if not path.selected and (step.properties.parts or (step.hops or (1,))[0] > 1):
            raise QueryError(f"{path.shortest}() takes no properties and no least length above 1. Use WHERE.")
        if needs_search(path, where):
            self.only_neo4j("a selector or a condition on a shortest path here", "give it a MATCH of its own")


def _alternatives(labels: Expression | None) -> list[str]:
    """The names in A or A|B; none for any other label expression."""
    if labels is None or (labels.kind == "operator" and labels.value != "OR"):
        return []
    choices = labels.parts or (labels,)
    return list(dict.fromkeys(each.value for each in choices)) if all(each.kind == "label" for each in choices) else []
