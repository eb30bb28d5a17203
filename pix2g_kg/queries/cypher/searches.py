"""Shortest paths that obey conditions. The engine's own search takes none, so this one is written in Cypher.

It goes breadth first from the start, and then walks back from the end through the layers that it found. A layer is one
text, ',uid,uid,', because the engine copies every variable at each step and a list of texts copies slowly. The path
comes out as a map of `nodes` and `relationships`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from string import Template

from msgspec.structs import replace

from pix2g_kg.queries.cypher.context import trap, uses
from pix2g_kg.queries.cypher.expression_parser import operator
from pix2g_kg.queries.cypher.projections import Projections
from pix2g_kg.queries.cypher.tree import TRUE, Element, Expression, Match, Path
from pix2g_kg.queries.cypher.values import ANY, NODE, RELATIONSHIP, Type, Value, list_of

MOST_HOPS = 500
"""Far more rooms than any way through a building passes."""
_START, _END, _STEP = " start", " end", " step"
"""Names for what a pattern leaves unnamed."""
_ONE = Expression("integer", 1)
_INNER_SLICES = [(first, *last) for first in (Expression("integer", 0), _ONE) for last in ((), (operator("-", _ONE),))]
"""The bounds of slices such as nodes(p)[1..-1], which hold every node between the ends."""

# With a least length of 1 the first layer does not count as seen, so that a path can come back to its start.
_GROW = """
    reduce(found = ',', uid IN split(last(layers), ',')[1..-1] | reduce(more = found, new IN [
        (near {id: uid})$onward($far) WHERE $may_step AND ($far = $end OR $may_enter) | ',' + id($far) + ','
    ] | CASE WHEN any(layer IN layers[$least..] + [more] WHERE layer CONTAINS new) THEN more
        ELSE more + substring(new, 1) END))
"""
_WALK_BACK = """
    reduce(paths = [{nodes: [$end], relationships: []}], layer IN tail(reverse(layers)) |
        reduce(longer = [], rest IN paths | longer + [$far IN [head(rest.nodes)] | [
            ($far)$backward(near) WHERE layer CONTAINS ',' + id(near) + ',' AND $may_step |
            {nodes: [near] + rest.nodes, relationships: [$hop] + rest.relationships}
        ]][0])$kept)
"""
_ARRIVED = "size(layers) > $least AND last(layers) CONTAINS ',' + id($end) + ','"
_SEARCH = Template(f"""
    CASE WHEN $start IS NULL OR $end IS NULL THEN [] WHEN $start = $end AND NOT $may_loop THEN $loop ELSE [
        layers IN [reduce(layers = [',' + id($start) + ','], turn IN range(1, $most) |
            CASE WHEN last(layers) = ',' OR ({_ARRIVED}) THEN layers ELSE layers + [{_GROW}] END)] |
        CASE WHEN {_ARRIVED} THEN {_WALK_BACK} WHEN last(layers) = ',' THEN [] ELSE $unfinished END
    ][0] END
""")

Test = tuple[str, Expression]
"""A variable, and a condition on it."""


class Searches(Projections, ABC):
    @abstractmethod
    def match_clause(self, match: Match, *, first: bool) -> list[str]:
        """The steps for any MATCH."""

    def search(self, match: Match, path: Path) -> list[str]:
        """The steps for a MATCH in which `path` needs the search."""
        start, step, end = path.elements
        start, end = replace(start, variable=start.variable or _START), replace(end, variable=end.variable or _END)
        others = tuple(other for other in match.paths if other is not path)
        own_names = {name for name in (path.variable, step.variable) if name}
        conditions = _conjuncts(match.where)
        later = [each for each in conditions if match.optional or uses(each, own_names)]
        odd_step = (step.hops or (1,))[0] > 1 or (step.variable and not step.hops)
        if odd_step or (step.properties.parts and not path.selected) or any(len(p.elements) > 1 for p in others):
            self.only_neo4j("this form of shortest path", "use `pix2g route`")
        is_bare = all(node == Element(node.variable) and node.variable in self.scope for node in (start, end))
        if match.optional and (others or not is_bare):
            self.only_neo4j("this optional shortest path", "MATCH both of its ends first")
        earlier = operator("AND", TRUE, *(each for each in conditions if each not in later))
        ends = Match((*others, Path((start,)), Path((end,))), earlier)
        steps = [] if match.optional and is_bare else self.match_clause(ends, first=False)

        node_tests, step_tests = ([], []) if path.selected else self._tests_on_the_way(path, later)
        step_tests += [(step.variable or _STEP, step.where)] if step.where else []
        first, last = (self.variable(node.variable or "").text for node in (start, end))
        found = self._paths(path, first, last, node_tests, step_tests)
        self.scope = {name: value for name, value in self.scope.items() if name not in (_START, _END)}
        self.has_searched = True
        whole = self.declare(path.variable, self.fresh(Type("path")))
        hops = self.declare(step.variable, self.fresh(list_of(RELATIONSHIP)))
        with self.inner():
            passes = self.condition(operator("AND", TRUE, *later))
        found = f"[{whole.text} IN {found} WHERE all({hops.text} IN [{whole.text}.relationships] WHERE {passes})]"
        if match.optional:
            found = self.fill("CASE WHEN size({0}) = 0 THEN [null] ELSE {0} END", Value(found, ANY))
        return [*steps, f"UNWIND {found} AS {whole.text} WITH *, {whole.text}.relationships AS {hops.text}"]

    def _tests_on_the_way(self, path: Path, conditions: list[Expression]) -> tuple[list[Test], list[Test]]:
        """What all(), none() and NOT any() ask of each node, and of each relationship."""
        whole = (Expression("variable", path.variable),)
        nodes, hops = (Expression("call", (name, False), whole) for name in ("nodes", "relationships"))
        node_lists = [nodes, *(Expression("slice", None, (nodes, *bounds)) for bounds in _INNER_SLICES)]
        hop_lists = [hops, Expression("variable", path.elements[1].variable)]
        own_names = {name for name in (path.variable, path.elements[1].variable) if name}
        node_tests: list[Test] = []
        step_tests: list[Test] = []
        for condition in (each for each in conditions if uses(each, own_names)):
            match condition:
                case Expression("comprehension", (name, "ALL"), (items, test, _)):
                    pass
                case Expression("comprehension", (name, "NONE"), (items, test, _)) | Expression(
                    "operator", "NOT", (Expression("comprehension", (name, "ANY"), (items, test, _)),)
                ):
                    test = operator("NOT", test)
                case Expression("operator", "NOT", (Expression("operator", "IN", (avoided, items)),)):
                    name, test = _STEP, operator("<>", Expression("variable", _STEP), avoided)
                case _:
                    name, items, test = _STEP, condition, condition
            if items in node_lists + hop_lists and not uses(test, own_names - {name}):
                (node_tests if items in node_lists else step_tests).append((name, test))
            else:
                self.only_neo4j(
                    "this condition on a shortest path", "use all() or none() on nodes(p) or relationships(p)"
                )
        return node_tests, step_tests

    def _paths(self, path: Path, start: str, end: str, node_tests: list[Test], step_tests: list[Test]) -> str:
        """An expression for the list of shortest paths between two nodes."""
        step = path.elements[1]
        least, most = step.hops or (1, 1)
        far, hop = self.fresh(NODE), self.fresh(RELATIONSHIP)
        kinds, tests = self.element(replace(step, variable=_STEP, hops=None, where=None), hop, set(), is_node=False)
        left, right = "<" * (step.direction == "<"), ">" * (step.direction == ">")
        # Neo4j refuses shortestPath() from a node to itself, and a loop with no direction could turn on its heel.
        may_loop = least == 0 or (path.selected and bool(step.direction))
        return _SEARCH.substitute(
            start=start,
            end=end,
            far=far.text,
            hop=hop.text,
            onward=f"{left}-[{kinds}]-{right}",
            backward=f"{'<' * bool(right)}-[{kinds}]-{'>' * bool(left)}",
            may_step=" AND ".join([*tests, self._passes(step_tests, hop)]),
            may_enter=self._passes(node_tests, far),
            may_loop=str(may_loop).lower(),
            loop=trap("a path with no direction from a node to itself") if path.selected else "[]",
            least=least,
            most=MOST_HOPS if most is None else min(most, MOST_HOPS),
            unfinished=trap("so long a path") if most is None or most > MOST_HOPS else "[]",
            kept="[0..1]" if path.shortest == "shortestPath" else "",
        )

    def _passes(self, tests: list[Test], subject: Value) -> str:
        texts = ["true"]
        for name, test in tests:
            with self.inner({name: subject}):
                texts.append(self.condition(test))
        return f"({' AND '.join(texts)})"


def _conjuncts(condition: Expression | None) -> list[Expression]:
    if condition is not None and (condition.kind, condition.value) == ("operator", "AND"):
        return [each for part in condition.parts for each in _conjuncts(part)]
    return [] if condition is None else [condition]
